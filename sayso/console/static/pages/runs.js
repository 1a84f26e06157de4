// The list of runs.

import { h } from "../lib/dom.js";
import { words } from "../lib/text.js";
import { ago } from "../lib/time.js";
import { STATE_TONES, stateBadge, titleOf } from "../parts/outcome.js";
import { pagedList } from "../parts/paging.js";
import { badge, empty, heading, runLink } from "../parts/widgets.js";

const line = (run) =>
  h(
    "li.run-line",
    stateBadge(run),
    h(
      "div",
      runLink(run.id, titleOf(run)),
      run.effects.some((effect) => effect.state === "uncertain") &&
        badge("uncertain effect", "warn"),
      run.error && h("p.muted", run.error.message),
    ),
    h(
      "span.muted",
      h("bdi", run.requester),
      run.agent !== run.requester && run.agent && ` · ${run.agent}`,
    ),
    ago(run.created_at),
  );

export function runsPage({ signal, query }) {
  const state = query.get("state");
  const tab = (name) =>
    h(
      "a",
      { href: name ? `#/runs?state=${name}` : "#/runs", "aria-current": name === state && "true" },
      name ? words(name) : "All",
    );
  return h(
    "div.page",
    heading("Runs"),
    h("nav.tabs", { "aria-label": "State" }, [null, ...Object.keys(STATE_TONES)].map(tab)),
    pagedList({
      path: "v1/runs",
      name: "runs",
      query: { state },
      signal,
      draw: line,
      nothing: empty("No runs", state ? `No run is ${state}.` : "Each request becomes a run here."),
    }),
  );
}
