// Search forms. A search runs while it is typed, and lives in the address so that it can be shared.

import { h, randomId } from "../lib/dom.js";
import { readable } from "../lib/text.js";
import { loadActions } from "./catalog.js";
import { field } from "./widgets.js";

const PAUSE = 250; // milliseconds without typing before a search starts

export const textFilter = (label, name, properties) =>
  field(label, h("input", { name, autocomplete: "off", ...properties }));

export const dateFilters = () => [
  textFilter("From", "since", { type: "date" }),
  textFilter("Until", "until", { type: "date" }),
];

/** A table, with the exposed ones to choose from, and the key of one of its rows. */
export function rowFilters() {
  const tables = h("datalist", { id: randomId() });

  async function onfocus() {
    const names = new Set((await loadActions()).map(({ table }) => table).filter(Boolean));
    tables.replaceChildren(
      ...[...names].map((name) => h("option", { value: name }, readable(name))),
    );
  }

  const table = textFilter("Table", "table", { list: tables.id, onfocus });
  table.append(tables);
  return [table, textFilter("Row's key", "key")];
}

/** Midnight in the reader's time zone. Anything but a bare date goes to the server as it is. */
function midnight(text, daysLater) {
  const [, year, month, day] = text.match(/^(\d{4})-(\d\d)-(\d\d)$/) ?? [];
  return year ? new Date(year, month - 1, Number(day) + daysLater).toISOString() : text;
}

/**
 * `words` is the search box, and `filters` are the other fields. `onSearch()` follows each change.
 * The form's `search()` is the query for the server, and `suffix()` the one for the address.
 */
export function searchForm({ words, filters, query, onSearch, isFolded = !wide.matches }) {
  const more = h("details", h("summary", "Filters"), h("div.filters", filters));
  const form = h("form.search", { role: "search" }, words, more);
  let [timer, searched] = [];

  const filled = () =>
    [...new FormData(form)].map(([name, text]) => [name, text.trim()]).filter(([, text]) => text);
  form.suffix = () => (filled().length ? `?${new URLSearchParams(filled())}` : "");
  form.search = () => {
    const search = Object.fromEntries(filled());
    search.since &&= midnight(search.since, 0);
    search.until &&= midnight(search.until, 1);
    if (!search.table) delete search.key; // The server cannot look for a key without its table.
    return search;
  };

  form.show = (given) => {
    for (const control of form.querySelectorAll("[name]")) {
      const text = given.get(control.name) ?? "";
      if (control.type === "checkbox" || control.type === "radio")
        control.checked = control.value === text;
      else control.value = control.type === "date" ? text.slice(0, 10) : text;
    }
    searched = form.suffix();
    const isFiltered = filled().some(([name]) => more.querySelector(`[name=${name}]`));
    more.open ||= isFiltered || !isFolded;
  };

  function run(isAskedFor) {
    clearTimeout(timer);
    if (!form.isConnected || (searched === form.suffix() && !isAskedFor)) return;
    searched = form.suffix();
    history.replaceState(history.state, "", location.hash.split("?")[0] + searched);
    onSearch();
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(run, PAUSE);
  });
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    run(true);
  });
  form.onsubmit = (event) => {
    event.preventDefault();
    run(true);
  };
  form.show(query);
  return form;
}

const wide = matchMedia("(min-width: 800px)");

export const searchBox = (name, placeholder) =>
  h("input", {
    name,
    type: "search",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    placeholder,
  });
