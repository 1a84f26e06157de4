// What a run committed, who allowed it, and how that differs from what was asked.

import { h } from "../lib/dom.js";
import { listed } from "../lib/text.js";
import { moment } from "../lib/time.js";
import { leftOut } from "../review/quorum.js";
import { editNotices } from "../review/revision.js";
import { committed, standing } from "./outcome.js";
import { notice } from "./widgets.js";

export function receipt(run) {
  const { actions, approvers, committed_at } = run.result.receipt;
  const { review } = run;
  const how = approvers.length ? `Approved by ${listed(approvers)}` : "Allowed by policy";
  const counted = review?.approvals.filter(({ name }) => approvers.includes(name)) ?? [];
  const dropped = counted.length ? leftOut(review, counted[0].only) : [];
  const withSummary = (action) => review?.actions.find(({ id }) => id === action.id) ?? action;
  return [
    h("p", `${standing(run)} ${how}, `, moment(committed_at)),
    editNotices(run.result.receipt),
    dropped.length > 0 &&
      notice("warn", h("b", "Only part was approved. "), `Left out: ${listed(dropped)}.`),
    committed(
      { ...run.result.receipt, actions: actions.map(withSummary) },
      { runId: run.id, generation: 0 },
    ),
  ];
}
