// How a review differs from the run's earlier ones: who edited it, and which rows moved.

import { h } from "../lib/dom.js";
import { isDocument } from "../lib/json.js";
import { count, listed, readable, shortened } from "../lib/text.js";
import { ago } from "../lib/time.js";
import { badge, notice } from "../parts/widgets.js";
import { columns, drawChange } from "./change.js";

/** One edit in a sentence, with its short values. */
export function editSentence({ name, values = [] }) {
  const brief = (data) =>
    data === undefined
      ? "nothing"
      : shortened(typeof data === "string" ? `“${data}”` : JSON.stringify(data), 80);
  const parts = values.flatMap(({ before, after }) =>
    Object.keys({ ...before, ...after }).map((column) =>
      isDocument(after[column])
        ? readable(column)
        : `${readable(column)} from ${brief(before[column])} to ${brief(after[column])}`,
    ),
  );
  return `${name} changed ${listed(parts) || "a value that is not shown"}.`;
}

export const editNotices = ({ edits = [] }) =>
  edits.map(({ name, at, reason, values = [] }) =>
    notice(
      "info.stack",
      h("p", h("b", `${name} edited the request`), " ", ago(at), `: ${reason}`),
      values.map(({ before, after }) => columns({ op: "update", before, after })),
    ),
  );

// An edit has a notice of its own, which already shows how the values moved.
const followsEdit = ({ edits = [], generation }) => edits.at(-1)?.generation === generation;

export function revisionNotice(review) {
  const [{ revision }, isEdit] = [review, followsEdit(review)];
  const differences = isEdit || review.summary?.moved?.length ? [] : (review.differences ?? []);
  const { added = [], earlier = {}, dropped = [] } = revision ?? {};
  const changed = Object.keys(earlier);
  const moved = [
    added.length && `${count(added.length, "row")} added`,
    dropped.length && `${count(dropped.length, "row")} dropped`,
    !isEdit && changed.length && `${count(changed.length, "row")} changed`,
  ].filter(Boolean);
  if (!differences.length && !moved.length) return null;
  const droppedRow = (change) =>
    h("li.change", drawChange(change, { marks: badge("Dropped", "warn") }));
  return notice(
    "warn.stack",
    h("p", h("b", "Different from the last review"), moved.length > 0 && `: ${listed(moved)}.`),
    differences.length > 0 &&
      h(
        "ul.bullets",
        differences.map((line) => h("li", line)),
      ),
    dropped.length > 0 && h("ul.action", { "aria-label": "Dropped rows" }, dropped.map(droppedRow)),
  );
}

/**
 * For `diff`: marks the rows that are new or have changed, and shows what the latter read before.
 */
export function revisionExtras(review, choice) {
  const [{ revision }, isEdit] = [review, followsEdit(review)];
  const added = new Set([...(revision?.added ?? []), ...choice.unseen]);
  return ({ id }) => {
    const earlier = !isEdit && revision?.earlier?.[id];
    return {
      marks: [added.has(id) && badge("New", "warn"), earlier && badge("Changed", "warn")],
      below: earlier && h("div.earlier", h("p.muted", "In the last review"), columns(earlier)),
    };
  };
}
