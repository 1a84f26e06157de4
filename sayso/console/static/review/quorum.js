// Whose approval a review needs, whose it has, and whether they agree.

import { h } from "../lib/dom.js";
import { count, listed } from "../lib/text.js";
import { ago } from "../lib/time.js";
import { mention } from "../parts/rows.js";
import { badge, button, meter, notice } from "../parts/widgets.js";
import { me } from "../session.js";
import { leftOutOfGroups } from "./bulk.js";
import { actionTitle } from "./diff.js";

const WHO = {
  anyone: "any approver",
  others: "someone who did not request or edit it",
  requester: "the requester",
};

const who = (by) => (Array.isArray(by) ? by.join(" or ") : WHO[by]);

export const needs = ({ quorum, by }) => `${count(quorum, "approval")} from ${who(by)}`;
export const soFar = ({ given, needed }) => `${given} of ${count(needed, "approval")}`;

/** Other people's approvals that cover other rows than those that are ticked. */
export const disagreeing = ({ approvals }, choice) =>
  approvals.filter(({ name, only }) => name !== me.name && !choice.matches(only));

/** What a decision's `only` leaves out, in words. */
export function leftOut({ actions, changes, summary }, only) {
  if (!only) return [];
  if (summary) return leftOutOfGroups(summary, only);
  return actions
    .filter((action) => !only.includes(action.id))
    .flatMap((action) => {
      const roots = changes.filter((change) => change.action === action.id && !change.cause);
      const dropped = roots.filter((change) => !only.includes(change.id));
      if (dropped.length === roots.length && !(action.divisible && roots.length))
        return actionTitle(action);
      return dropped.map((change) => mention(change) + (change.label ? ` (${change.label})` : ""));
    });
}

export function approvalProgress({ review, progress }, choice) {
  function approval({ name, at, reason, only }) {
    const part = only && `${choice.partsOf(only).length} of ${choice.all.length} `;
    const mayCopy = progress.may_answer && (only || progress.split || choice.only);
    return h(
      "li",
      h("b", name),
      [" approved ", part, ago(at)],
      only && h("p", `Left out: ${listed(leftOut(review, only))}.`),
      h("p.muted", reason),
      mayCopy && button("Tick the same", () => choice.copy(only), "small"),
    );
  }

  function requirement({ quorum, by, approvers }) {
    const missing = quorum - approvers.length;
    return missing > 0
      ? h("p", `Waiting for ${needs({ quorum: missing, by })}`)
      : h("p.muted", badge("Done", "good"), ` ${needs({ quorum, by })}: ${listed(approvers)}`);
  }

  return [
    h("h3", "Approvals"),
    h(
      "div.row",
      meter("Approvals", progress.given, progress.needed),
      `${progress.given} of ${progress.needed}`,
    ),
    progress.requirements.map(requirement),
    progress.split &&
      notice(
        "warn",
        h("b", "The approvers disagree. "),
        "Approvals add up only when they tick the same rows.",
      ),
    h("ul.stack", review.approvals.map(approval)),
  ];
}
