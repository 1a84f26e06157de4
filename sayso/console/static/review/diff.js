// A batch, row by row. Reviews, plans and receipts are all drawn here.

import { h } from "../lib/dom.js";
import { count, words } from "../lib/text.js";
import { contrast, json, pairs, rowKey } from "../parts/values.js";
import { badge, disclosure, notice } from "../parts/widgets.js";

export const OP_TONES = { create: "good", update: "info", delete: "bad" };
const RULING_TONES = { allow: "good", confirm: "warn", deny: "bad", unknown: "quiet" };
const TALLY_SOURCES = {
  cascade: "reached by a foreign key's cascade",
  unexposed: "in a table that is not exposed",
  "trigger or raw SQL": "written by a trigger or raw SQL",
};

/**
 * `choice` adds tick boxes, and `rulings` each action's ruling. `unpreviewed(action)` gives the
 * warning for an action whose rows are not known, or nothing.
 */
export function diff(batch, { choice, rulings = false, unpreviewed = noPreview } = {}) {
  const { actions = [], changes = [], rows = [], tallies = [] } = batch;
  const ids = new Set(changes.map((change) => change.id));
  const following = Map.groupBy(changes, ({ cause, action }) => (ids.has(cause) ? cause : action));

  function drawChange(change) {
    const name = `${change.op} ${change.table} ${Object.values(change.key).map((part) => JSON.stringify(part))}`;
    const box = choice?.box(change.id, `Include ${name}`);
    return h(
      "li.change",
      h(
        box ? "label.row-name" : "div.row-name",
        box,
        badge(words(change.op), OP_TONES[change.op]),
        rowName(change),
        change.cause && h("span.muted", "by cascade"),
      ),
      columns(change),
      change.hidden?.length > 0 &&
        h("p.concealed", "Hidden columns change too: ", h("b", change.hidden.join(", "))),
      drawChanges(change.id),
    );
  }

  const drawChanges = (id) =>
    following.has(id) && h("ul.changes", following.get(id).map(drawChange));

  function drawAction(action) {
    const own = (items) => items.filter((item) => item.action === action.id);
    const title = action.summary ?? action.name;
    const box = choice?.box(action.id, `Include all of ${title}`);
    const warning = unpreviewed(action);
    const writes = own(changes).length + own(tallies).length;
    return h(
      "section.action",
      h(
        "header",
        h(box ? "label" : "div", box, h("h3", title)),
        rulings && badge(words(action.ruling), RULING_TONES[action.ruling]),
        rulings && action.reason && h("p.muted", action.reason),
      ),
      warning && [notice("warn", warning), h("div.change", pairs(action.arguments ?? {}))],
      drawChanges(action.id),
      own(tallies).map(tally),
      !warning && !writes && h("p.change.muted", "No rows to show."),
      own(rows).map(referenced),
      !warning && disclosure(`Arguments of ${action.name}`, () => json(action.arguments ?? {})),
    );
  }

  return h("div.diff", actions.map(drawAction));
}

export const noPreview = (action) =>
  !action.previewed && [
    h("b", "No preview. "),
    "It was not rehearsed, so the rows that it changes are not known.",
  ];

const rowName = ({ table, key, label }) => [h("b", table), rowKey(key), label && h("bdi", label)];

const without = (key, values) =>
  Object.fromEntries(Object.entries(values).filter(([name]) => !Object.hasOwn(key, name)));

function columns({ op, key, before, after, generated = [] }) {
  if (op !== "update") return pairs(without(key, after ?? before ?? {}), generated);
  const lines = Object.keys(after ?? {}).map((name) => {
    const [old, next] = contrast(before?.[name], after[name], generated.includes(name));
    return h("tr", h("th", { scope: "row" }, name), h("td.before", old), h("td.after", next));
  });
  const headers = ["Column", "Before", "After"].map((name) => h("th", { scope: "col" }, name));
  return (
    lines.length > 0 && h("table.columns", h("thead.unseen", h("tr", headers)), h("tbody", lines))
  );
}

const tally = ({ op, table, count: rows, source }) =>
  h(
    "div.change",
    h(
      "div.row-name",
      badge(words(op), OP_TONES[op]),
      h("b", table),
      h("span", count(rows, "row")),
      h("span.muted", `${TALLY_SOURCES[source]}; shown as a count only`),
    ),
  );

const referenced = (row) =>
  h(
    "div.change",
    h("div.row-name", badge("Refers to"), rowName(row)),
    pairs(without(row.key, row.values)),
  );

/** How much a batch writes, at a glance. */
export function footprint({ actions = [], changes = [], tallies = [] }) {
  const totals = Object.entries(OP_TONES).map(([op, tone]) => {
    const counted = tallies.reduce((sum, each) => sum + (each.op === op ? each.count : 0), 0);
    const total = counted + changes.filter((change) => change.op === op).length;
    return total > 0 && badge(count(total, op), tone);
  });
  return [totals, actions.some((action) => !action.previewed) && badge("no preview", "warn")];
}
