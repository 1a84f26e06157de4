// Searching and exporting the audit.

import { fill, h } from "../lib/dom.js";
import { words } from "../lib/text.js";
import { entryLine, KINDS } from "../parts/entries.js";
import { exportLinks } from "../parts/export.js";
import { searchResults } from "../parts/paging.js";
import { historyAddress } from "../parts/rows.js";
import { dateFilters, rowFilters, searchBox, searchForm, textFilter } from "../parts/search.js";
import { empty, field, heading, select } from "../parts/widgets.js";

export function auditPage({ signal, query, place }) {
  const kinds = [["", "Any"], ...Object.keys(KINDS).map((kind) => [kind, words(kind)])];
  const results = searchResults(signal, place);
  const shortcut = h("p");
  const form = searchForm({
    words: h(
      "div.row",
      searchBox("text", "Words, a name or a row, such as order 5"),
      h("button.primary", "Search"),
    ),
    filters: [
      textFilter("Who", "actor"),
      field("Kind", select(kinds, { name: "kind" })),
      rowFilters(),
      textFilter("Run", "run"),
      dateFilters(),
    ],
    query,
    onSearch: search,
  });

  function search() {
    const { table, key } = form.search();
    const href = key && historyAddress({ table, key });
    fill(shortcut, href && h("a", { href }, "Show this row's history"));
    results.show({
      path: "v1/audit",
      name: "entries",
      query: form.search(),
      draw: (entry) => entryLine(entry, true),
      nothing: empty("No entries", "Nothing in the audit matches this search."),
    });
  }

  search();
  return h(
    "div.page",
    heading("Audit", h("div.row", exportLinks(form.search))),
    form,
    shortcut,
    results,
  );
}
