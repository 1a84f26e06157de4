// Searching and exporting the audit. The search lives in the address, so it can be shared.

import { account, address } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { words } from "../lib/text.js";
import { entryLine, KINDS } from "../parts/entries.js";
import { pagedList } from "../parts/paging.js";
import { empty, field, heading, select } from "../parts/widgets.js";

export function auditPage({ signal, query }) {
  const kinds = [["", "Any"], ...Object.keys(KINDS).map((kind) => [kind, words(kind)])];
  const form = h(
    "form.filters",
    { role: "search", onsubmit },
    field("Text", h("input", { name: "text", type: "search" })),
    field("Who", h("input", { name: "actor" })),
    field("Kind", select(kinds, { name: "kind" })),
    field("Run", h("input", { name: "run" })),
    field("From", h("input", { name: "since", type: "datetime-local" })),
    field("Until", h("input", { name: "until", type: "datetime-local" })),
    h("button.primary", "Search"),
  );
  for (const control of form.querySelectorAll("[name]"))
    control.value = query.get(control.name) ?? "";
  const filled = () => [...new FormData(form)].map(([k, v]) => [k, v.trim()]).filter(([, v]) => v);

  function onsubmit(event) {
    event.preventDefault();
    const hash = `#/audit?${new URLSearchParams(filled())}`;
    if (hash === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
    else location.hash = hash;
  }

  const search = Object.fromEntries(filled());
  for (const name of ["since", "until"]) search[name] &&= new Date(search[name]).toISOString();
  const download = (format, label) =>
    h(
      "a.button",
      { href: address("v1/audit/export", { ...search, format, account }), download: true },
      label,
    );
  return h(
    "div.page",
    heading(
      "Audit",
      h("div.row", download("csv", "Export CSV"), download("jsonl", "Export JSONL")),
    ),
    form,
    pagedList({
      path: "v1/audit",
      name: "entries",
      query: search,
      signal,
      draw: (entry) => entryLine(entry, true),
      nothing: empty("No entries", "Nothing in the audit matches this search."),
    }),
  );
}
