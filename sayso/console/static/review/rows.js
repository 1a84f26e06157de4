// The side of a review that shows what would change.

import { h } from "../lib/dom.js";
import { can } from "../session.js";
import { diff } from "./diff.js";
import { editNotices, revisionExtras, revisionNotice } from "./revision.js";
import { wholeRowExtras } from "./whole-row.js";

export function reviewRows({ id, review, progress }, choice) {
  const revised = revisionExtras(review, choice);

  const mayReadRows = progress.may_answer || can("approve") || can("audit");

  function extras(change) {
    const [{ marks, below }, wholeRow] = [
      revised(change),
      mayReadRows ? wholeRowExtras(id, change) : {},
    ];
    return { marks, tools: wholeRow.tools, below: [below, wholeRow.below] };
  }

  const rowsOf = { runId: id, generation: review.generation };
  const rows = diff(review, { choice: progress.may_answer ? choice : null, extras, rowsOf });
  choice.drawBoxes();
  return h("div.rows", editNotices(review), revisionNotice(review), rows);
}
