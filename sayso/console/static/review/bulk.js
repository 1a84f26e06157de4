// The summary of a batch with too many rows to list: its groups, notable rows and locks.

import { h } from "../lib/dom.js";
import { count, listed, number, readable, words } from "../lib/text.js";
import { special, term, value } from "../parts/values.js";
import { badge, notice } from "../parts/widgets.js";
import { bulkRow, rowBrowser } from "./bulk-rows.js";
import { OP_TONES, columns } from "./change.js";

const MAX_COLUMNS = 6; // A delete has every column, and the rest are in the rows themselves.

/** What goes above the actions: the rows that have moved since the last review. */
export function movedRows({ groups, moved = [], dropped = 0 }, choice) {
  const total = groups.reduce((sum, group) => sum + (group.moved ? group.count : 0), 0);
  const more = total > moved.length && `The first ${moved.length} are shown here.`;
  return [
    dropped > 0 && notice("warn", `${count(dropped, "row")} of the last review are not in this one.`),
    total > 0 && section(`${count(total, "row")} moved since the last review`, more, moved, choice),
  ];
}

export function drawGroup(group, choice) {
  const { id, op, table, columns: summaries = [], hidden = [] } = group;
  const rows = count(group.count, "row");
  const box = choice?.box(id, `Include group ${id}, ${op} ${rows} of ${table}`);
  const telling = summaries.filter(({ old, new: next }) => op === "update" || isTelling(old ?? next));
  return h(
    "div.change",
    h(
      box ? "label.row-name" : "div.row-name",
      [box, badge(words(op), OP_TONES[op]), h("b", rows), h("span", "of ", term(table))],
      h("span.muted", id),
      group.follows && h("span.muted", "as a result"),
      group.moved && badge("Moved", "warn"),
      group.left_out && badge("Left out last time"),
    ),
    h("dl.figures", telling.slice(0, MAX_COLUMNS).map(drawColumn)),
    hidden.length > 0 && h("p.muted", `Hidden, and also changed: ${listed(hidden.map(readable))}`),
  );
}

/** What goes below the actions. With `rowsOf`, a run's id and "review" or "receipt", all rows do. */
export const belowGroups = ({ groups, outliers = [], sample = [], locks }, choice, rowsOf) => [
  locks && notice("quiet", lockSentence(locks)),
  outliers.length > 0 && section("Rows that stand out", null, outliers, choice),
  section(
    "A sample",
    null,
    sample.map((change) => ({ change })),
  ),
  rowsOf && rowBrowser(rowsOf, groups, choice),
];

function lockSentence({ rows, tables, whole_database, seconds }) {
  const time = `for about ${count(seconds, "second")}`;
  const held = whole_database
    ? `The commit holds up every other write to the database ${time}.`
    : `The commit locks ${count(rows, "row")} of ${listed(tables.map(readable))} ${time}, and the app's writes to them wait.`;
  return `${held} Reads go on.`;
}

const section = (title, note, highlights, choice) =>
  h(
    "section.action",
    h("header", h("div", h("h3", title)), note && h("p.muted", note)),
    h(
      "ul.changes",
      highlights.map(({ why, change, earlier, group }) =>
        bulkRow(change, group, choice, [
          why && h("p.muted", why),
          earlier && h("div.muted", columns(earlier)),
        ]),
      ),
    ),
  );

const isTelling = ({ varies, total }) => !varies || total != null;

// The figures are exact and may be long, so they are grouped as text and never become numbers.
const figure = (text) => text.replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ","));
const signed = (text) => (text.startsWith("-") ? "" : "+") + figure(text);

function spread(side) {
  if (!side.varies) return value(side.value ?? null);
  if (side.least == null) return special("various");
  return `${figure(side.least)} to ${figure(side.most)}`;
}

function drawColumn({ column, old, new: next, difference }) {
  const sides = [old, next].filter(Boolean);
  const totals = sides.filter(({ total }) => total != null).map(({ total }) => figure(total));
  const each =
    difference &&
    (difference.varies
      ? `${signed(difference.least)} to ${signed(difference.most)}`
      : signed(difference.least));
  return [
    h("dt", term(column)),
    h(
      "dd",
      h("p", spread(sides[0]), sides[1] && [" → ", spread(sides[1])]),
      each && h("p", `Each ${each}`),
      totals.length === sides.length &&
        h("p", `Total ${totals.join(" → ")} `, difference && h("b", signed(difference.total))),
    ),
  ];
}

/** What a decision's `only` leaves out of a paged review, in words. */
export function leftOutOfGroups({ groups }, only) {
  const dropped = groups.filter((g) => !g.follows && !only.includes(g.id) && !only.includes(g.action));
  const picked = only.filter((id) => /^c+\d+$/.test(id)).length;
  const taken = only.filter((id) => id.startsWith("-")).length;
  const rows = dropped.reduce((sum, group) => sum + group.count, taken - picked);
  return [rows > 0 ? `${number(rows)} of the rows` : "some of the actions"];
}
