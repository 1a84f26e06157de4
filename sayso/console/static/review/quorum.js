// Whose approval a review needs, and whose it has.

import { h } from "../lib/dom.js";
import { count } from "../lib/text.js";
import { ago } from "../lib/time.js";
import { button, meter } from "../parts/widgets.js";
import { can, me } from "../session.js";

const WHO = { anyone: "any approver", others: "not the requester", requester: "the requester" };

export const needs = ({ quorum, by }) =>
  `${count(quorum, "approval")}: ${WHO[Array.isArray(by) ? "" : by] ?? `role ${by.join(" or ")}`}`;

/** Only approvals of the same subset add up. */
export function agreeing({ approvals }) {
  const groups = Map.groupBy(approvals, (approval) => String(approval.only));
  return Math.max(0, ...[...groups.values()].map((group) => group.length));
}

/** Whether to offer the buttons. The server has the last word. */
export function mayAnswer({ requester, requirements }) {
  const isMine = requester === me.name;
  const counts = ({ by }) => {
    if (by === "requester") return isMine;
    if (!can("approve")) return false;
    if (Array.isArray(by)) return by.some((role) => me.roles.includes(role));
    return by === "anyone" || !isMine;
  };
  return !me.is_agent && requirements.some(counts);
}

export function progress(review, choice, isOpen) {
  const approval = ({ name, at, reason, only }) =>
    h(
      "li",
      h("b", name),
      only ? ` approved ${choice.partsOf(only).length} of ${choice.all.length} ` : " approved ",
      ago(at),
      h("p.muted", reason),
      only && isOpen && button("Tick the same", () => choice.copy(only), "small"),
    );
  const agreed = agreeing(review);
  return [
    h("h3", "Approvals"),
    h("div.row", meter("Approvals", agreed, review.quorum), `${agreed} of ${review.quorum}`),
    review.requirements.map((requirement) => h("p.muted", `Needs ${needs(requirement)}`)),
    h("ul.stack", review.approvals.map(approval)),
    review.approvals.some(({ only }) => only) &&
      h("p.muted", "Approvals add up only when they tick the same rows."),
  ];
}
