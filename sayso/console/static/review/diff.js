// A batch, action by action. Reviews, plans and receipts are all drawn here.

import { h } from "../lib/dom.js";
import { isDocument } from "../lib/json.js";
import { count, readable, shortened, words } from "../lib/text.js";
import { historyLink, mention, rowName } from "../parts/rows.js";
import { outline, pairs, term } from "../parts/values.js";
import { badge, disclosure, notice } from "../parts/widgets.js";
import { belowGroups, drawGroup, movedRows } from "./bulk.js";
import { drawChange, OP_TONES, withoutKey } from "./change.js";

const RULING_TONES = { allow: "good", confirm: "warn", deny: "bad", unknown: "quiet" };
const RULINGS = {
  allow: "Policy allows",
  confirm: "Needs approval",
  deny: "Denied",
  unknown: "Not known",
};
const TALLY_SOURCES = {
  cascade: "reached by a foreign key's cascade",
  unexposed: "in a table that is not exposed",
  "trigger or raw SQL": "written by a trigger or raw SQL",
};

/** An action in plain words. One that has no summary of its own comes as a function call. */
export function actionTitle({ name, summary, arguments: given = {} }) {
  if (summary && summary !== name && !summary.startsWith(`${name}(`)) return summary;
  const details = Object.entries(given)
    .filter(([, data]) => data !== null && !isDocument(data))
    .map(([argument, data]) => `${readable(argument)} ${shortened(String(data), 60)}`);
  return details.length ? `${words(name)}: ${details.join(", ")}` : words(name);
}

export const noPreview = (action) =>
  !action.previewed && [
    h("b", "No preview. "),
    "It was not rehearsed, so the rows that it changes are not known.",
  ];

/**
 * The options:
 * - `choice` adds tick boxes.
 * - `rulings` adds each action's ruling.
 * - `unpreviewed(action)` gives the warning for an action whose rows are not known, or nothing.
 * - `extras(change)` gives a change's `marks` and `tools`, and what goes `below` it.
 * - `rowsOf`, a `runId` and a `generation`, lets the reader search a paged batch's rows.
 */
export function diff(batch, options = {}) {
  const { choice, rulings = false, unpreviewed = noPreview, extras = () => ({}) } = options;
  const { actions = [], rows = [], tallies = [], effects = [], summary } = batch;
  const [changes, groups] = [listedChanges(batch), summary?.groups ?? []];
  const ids = new Set(changes.map((change) => change.id));
  const following = Map.groupBy(changes, ({ cause, action }) => (ids.has(cause) ? cause : action));

  function changeItem(change) {
    const box = choice?.box(change.id, `Include ${change.op} ${mention(change)}`);
    const { below, ...more } = extras(change);
    return h("li.change", drawChange(change, { box, ...more }), below, changeList(change.id));
  }

  const changeList = (id) =>
    following.has(id) && h("ul.changes", following.get(id).map(changeItem));

  function drawAction(action) {
    const own = (items) => items.filter((item) => item.action === action.id);
    const title = actionTitle(action);
    const box = choice?.box(action.id, `Include all of ${title}`);
    const warning = unpreviewed(action);
    const given = action.arguments ?? {};
    const hasArguments = Object.keys(given).length > 0;
    const showsArguments = hasArguments && warning && !action.previewed;
    const ownEffects = (action.effects ?? []).map((place) => effects[place]).filter(Boolean);
    const isEmpty = ![...own(changes), ...own(groups), ...own(tallies), ...ownEffects].length;
    return h(
      "section.action",
      h(
        "header",
        h(box ? "label" : "div", box, h("h3", title)),
        rulings && badge(RULINGS[action.ruling], RULING_TONES[action.ruling]),
        rulings && action.reason && h("p.muted", action.reason),
      ),
      warning && [notice("warn", warning), showsArguments && h("div.change", outline(given))],
      changeList(action.id),
      own(groups).map((group) => drawGroup(group, choice)),
      own(tallies).map(tally),
      ownEffects.map(effect),
      !warning && isEmpty && h("p.change.muted", "No rows to show."),
      own(rows).map(referenced),
      !showsArguments && hasArguments && disclosure("What it was given", () => outline(given)),
    );
  }

  return h(
    "div.diff",
    summary && movedRows(summary, choice),
    actions.map(drawAction),
    summary && belowGroups(summary, choice, options.rowsOf),
  );
}

/** If a batch has a summary, its `changes` is only their number. */
const listedChanges = ({ changes = [], summary }) => (summary ? [] : changes);

const tally = ({ op, table, count: rows, source }) =>
  h(
    "div.change",
    h(
      "div.row-name",
      badge(words(op), OP_TONES[op]),
      h("b", term(table)),
      h("span", count(rows, "row")),
      h("span.muted", `${TALLY_SOURCES[source]}; shown as a count only`),
    ),
  );

const effect = ({ name, arguments: given }) =>
  h(
    "div.change.effect",
    h(
      "div.row-name",
      badge("Outside effect", "warn"),
      h("b", words(name)),
      h("span.muted", "happens after the commit, and cannot be undone"),
    ),
    Object.keys(given).length > 0 && outline(given),
  );

const referenced = (row) =>
  h(
    "div.change",
    h("div.change-head", h("div.row-name", badge("Refers to"), rowName(row)), historyLink(row)),
    pairs(withoutKey(row.key, row.values)),
  );

/** How much a batch does, at a glance. */
export function footprint(batch) {
  const { actions = [], effects = [], summary } = batch;
  const changes = listedChanges(batch);
  const tallies = [...(batch.tallies ?? []), ...(summary?.groups ?? [])];
  const totals = Object.entries(OP_TONES).map(([op, tone]) => {
    const counted = tallies.reduce((sum, each) => sum + (each.op === op ? each.count : 0), 0);
    const total = counted + changes.filter((change) => change.op === op).length;
    return total > 0 && badge(count(total, op), tone);
  });
  return [
    totals,
    effects.length > 0 && badge(count(effects.length, "effect"), "warn"),
    actions.some((action) => !action.previewed) && badge("no preview", "warn"),
  ];
}

/** The names of the rows that a batch changes. A row with no name goes by its owner's. */
export function namesIn(batch) {
  const roots = listedChanges(batch).filter((change) => !change.cause);
  const names = roots.flatMap(({ label, references = [] }) => {
    const owners = references.map((each) => each.label).filter(Boolean);
    return label || (roots.length > 1 ? owners.slice(0, 1) : owners);
  });
  const distinct = [...new Set(names)];
  const more = distinct.length > 3 ? ` and ${distinct.length - 3} more` : "";
  return distinct.slice(0, 3).join(", ") + more;
}
