// The list of runs, and its search.

import { fill, h } from "../lib/dom.js";
import { count, inWords } from "../lib/text.js";
import { ago } from "../lib/time.js";
import { laterWords, stateBadge, STATES, titleOf } from "../parts/outcome.js";
import { searchResults } from "../parts/paging.js";
import { dateFilters, rowFilters, searchBox, searchForm, textFilter } from "../parts/search.js";
import { badge, empty, field, heading, runLink, select, tickBox } from "../parts/widgets.js";
import { namesIn } from "../review/diff.js";

const KINDS = [
  ["", "All"],
  ["change", "Changes"],
  ["lookup", "Look-ups"],
];

/** The second line of an entry: why it ended badly, or whose rows it is about. */
function details(run) {
  const followUp = laterWords(run) && `Then: ${laterWords(run)}`;
  const names = namesIn(run.result?.receipt ?? run.review ?? {});
  return [followUp, inWords(run.error?.message) ?? names].filter(Boolean).join(" · ");
}

const line = (run) =>
  h(
    "li.run-line",
    stateBadge(run),
    h(
      "div",
      runLink(run.id, titleOf(run)),
      run.effects.some((effect) => effect.state === "uncertain") &&
        badge("uncertain effect", "warn"),
      details(run) && h("p.muted", details(run)),
    ),
    h(
      "span.muted",
      h("bdi", run.requester),
      run.agent !== run.requester && run.agent && ` · ${run.agent}`,
    ),
    ago(run.created_at),
  );

const kindTab = ([value, label]) =>
  h(
    "label",
    Object.assign(h("input", { type: "radio", name: "kind" }), { value }),
    h("span", label),
  );

export function runsPage({ signal, query, place }) {
  const total = h("span.muted", { role: "status" });
  const results = searchResults(signal, place);
  const states = [["", "Any"], ...Object.entries(STATES).map(([state, [label]]) => [state, label])];
  const form = searchForm({
    words: h(
      "div.row",
      searchBox("q", "Words, a name, a value or a run's id"),
      h("div.tabs", { role: "radiogroup", "aria-label": "Kind" }, KINDS.map(kindTab)),
      tickBox("Only mine", h("input", { type: "checkbox", name: "mine", value: "true" })),
    ),
    filters: [
      field("State", select(states, { name: "state" })),
      textFilter("Person", "person"),
      rowFilters(),
      dateFilters(),
    ],
    query,
    onSearch: search,
  });

  function search() {
    results.show({
      path: "v1/runs",
      name: "runs",
      query: form.search(),
      draw: line,
      nothing: empty(
        "No runs",
        form.suffix() ? "No run matches this search." : "Each request becomes a run here.",
      ),
      onTotal: (found, moreThan) =>
        fill(total, moreThan ? `More than ${count(moreThan, "run")}` : count(found, "run")),
    });
  }

  search();
  return h("div.page", heading("Runs", total), form, results);
}
