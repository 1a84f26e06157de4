// The list of waiting reviews at the side of the inbox.

import { arrange, h, region } from "../lib/dom.js";
import { left } from "../lib/time.js";
import { footprint, namesIn } from "../review/diff.js";
import { soFar } from "../review/quorum.js";
import { laterWords, titleOf } from "./outcome.js";
import { badge } from "./widgets.js";

const summary = ([run, href]) =>
  h(
    "a",
    { href },
    h("span.title", titleOf(run)),
    laterWords(run) && h("span.names", `Then: ${laterWords(run)}`),
    namesIn(run.review) && h("span.names", namesIn(run.review)),
    h("span.by", h("bdi", run.requester), left(run.review.expires_at)),
    h(
      "span.row",
      footprint(run.review),
      run.progress.needed > 1 && badge(soFar(run.progress)),
      run.progress.split && badge("approvers disagree", "warn"),
      run.review.differences.length > 0 && badge("changed", "warn"),
    ),
  );

/** `addressOf(run)` is where each entry leads. */
export function reviewQueue(addressOf) {
  const element = h("ul.queue", { "aria-label": "Waiting reviews" });
  let items = new Map(); // by run id

  function show(runs, openId) {
    items = new Map(runs.map(({ id }) => [id, items.get(id) ?? region("li", summary)]));
    for (const run of runs) {
      const link = items.get(run.id).show([run, addressOf(run)]).firstChild;
      link.ariaCurrent = run.id === openId ? "true" : null;
    }
    arrange(element, [...items.values()]);
  }

  const reveal = (id) => items.get(id)?.scrollIntoView({ block: "nearest" });
  return { element, show, reveal, has: (id) => items.has(id) };
}
