// One row's change: whose row it is, and each column before and after.

import { h } from "../lib/dom.js";
import { changedPaths, isDocument, isSame } from "../lib/json.js";
import { readable, words } from "../lib/text.js";
import { historyLink, referenceName, rowName } from "../parts/rows.js";
import { contrast, pairs, pathName, special, term, value } from "../parts/values.js";
import { badge } from "../parts/widgets.js";

export const OP_TONES = { create: "good", update: "info", delete: "bad" };

export const withoutKey = (key, values) =>
  Object.fromEntries(Object.entries(values).filter(([name]) => !Object.hasOwn(key, name)));

/** `box` is its tick box. `marks` follow its name, and `tools` stand beside the history link. */
export const drawChange = (change, { box, marks, tools, hasHistory = true } = {}) => [
  h(
    "div.change-head",
    h(
      box ? "label.row-name" : "div.row-name",
      box,
      badge(words(change.op), OP_TONES[change.op]),
      rowName(change),
      change.cause && h("span.muted", "as a result"),
      marks,
    ),
    tools,
    hasHistory && historyLink(change),
  ),
  owners(change),
  columns(change),
  change.hidden?.length > 0 &&
    h("p.concealed", "Hidden columns change too: ", h("b", change.hidden.map(readable).join(", "))),
];

/** The rows behind one foreign key. A row with no name of its own is followed by its owners'. */
const chain = (references) =>
  references.map((reference, place) => [place > 0 && " · ", referenceName(reference)]);

const onSide = ({ references = [] }, side) =>
  references.filter((reference) => (reference.side ?? "both") === side);

/** The rows that the changed row points at both before and after. */
function owners(change) {
  const byForeignKey = Map.groupBy(onSide(change, "both"), ({ columns }) => columns.at(-1));
  const lines = [...byForeignKey].map(([column, references]) =>
    h("div", h("dt", readable(column).replace(/ id$/, "")), h("dd", chain(references))),
  );
  return lines.length > 0 && h("dl.pairs.owners", lines);
}

/** What to show beside a foreign key's value on one side of the change. */
function pointedAt(change, side, column) {
  // The value itself already gives the key, so only names are added.
  const named = onSide(change, side).filter(
    ({ columns, label }) => label && columns.at(-1) === column,
  );
  return named.length > 0 && [" ", chain(named)];
}

export function columns(change) {
  const { op, key, before, after, generated = [], deltas = {}, masked_changes = [] } = change;
  if (op !== "update") {
    const side = op === "create" ? "after" : "before";
    const beside = (name) => followed(change, name) || pointedAt(change, side, name);
    return pairs(withoutKey(key, after ?? before ?? {}), { generated, beside });
  }
  return contrastTable(
    Object.keys({ ...before, ...after }).flatMap((name) => {
      const paths = pathsInside(before?.[name], after[name]);
      const masked = masked_changes.filter(([column]) => column === name).map(maskedLine);
      if (paths.length || (masked.length && isSame(before?.[name], after[name]))) {
        return [...paths.map((each) => pathLine(term(name), each)), ...masked];
      }
      const [old, next] = contrast(before?.[name], after[name], generated.includes(name));
      if (Object.hasOwn(deltas, name)) return [[term(name), old, runningTotal(deltas[name], next)]];
      const named = (side, shown) => [shown, pointedAt(change, side, name)];
      const afterwards = [...named("after", next), followed(change, name)];
      return [[term(name), named("before", old), afterwards]];
    }),
  );
}

const runningTotal = (delta, rehearsed) => [
  h("b", delta),
  h("span.muted", " (", rehearsed, " if nothing else moves it)"),
];

/** A history's copy of a running total moves with that total. */
const followed = ({ follows = {} }, name) =>
  Object.hasOwn(follows, name) ? h("span.muted", ` (follows ${follows[name]})`) : null;

/** A secret reads the same on both sides, so the server says that it changes. */
const maskedLine = ([column, ...path]) => [
  [term(column), path.length > 0 && ` › ${pathName(path)}`],
  special("hidden value"),
  special("another hidden value"),
];

const pathsInside = (before, after) =>
  isDocument(before) && isDocument(after)
    ? changedPaths(before, after).filter(({ path }) => path.length > 0)
    : [];

function pathLine(column, { path, before, after }) {
  // Inside a document the text "1" and the number 1 are different values.
  const sides =
    typeof before === "string" && typeof after === "string"
      ? contrast(before, after)
      : [before, after].map((side) =>
          side === undefined ? value() : h("bdi.value", JSON.stringify(side)),
        );
  return [[column, " › ", pathName(path)], ...sides];
}

/** Lines of a name, a value before and a value after. */
function contrastTable(lines) {
  const headers = ["Column", "Before", "After"].map((name) => h("th", { scope: "col" }, name));
  const line = ([name, before, after]) =>
    h("tr", h("th", { scope: "row" }, name), h("td.before", before), h("td.after", after));
  return (
    lines.length > 0 &&
    h("table.columns", h("thead.unseen", h("tr", headers)), h("tbody", lines.map(line)))
  );
}
