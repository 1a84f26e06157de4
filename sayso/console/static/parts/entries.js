// Audit entries, as the audit page and a run's timeline show them.

import { h } from "../lib/dom.js";
import { count, scopeList, words } from "../lib/text.js";
import { moment } from "../lib/time.js";
import { diff } from "../review/diff.js";
import { committed } from "./outcome.js";
import { json } from "./values.js";
import { badge, disclosure, runLink, shortId } from "./widgets.js";

const asked = ({ intent, actions, reason }) => intent ?? actions?.join(", ") ?? reason;
const switched = ({ agent, reason }) => `${agent ? `The agent ${agent}` : "The tenant"}: ${reason}`;
const ended = ({ error }) => error?.message;
const VERDICTS = { approve: "Approved", reject: "Rejected", edit: "Edited" };

/** For each kind, its tone and its sentence. */
export const KINDS = {
  submitted: ["quiet", asked],
  reviewed: ["warn", ({ review }) => `A review opened, for ${count(review.quorum, "approval")}.`],
  decided: [
    "info",
    ({ only, reason = "" }) => (only ? `Only ${only.join(", ")}. ${reason}` : reason),
  ],
  stale: ["warn", ({ differences }) => differences?.join(" ")],
  executed: [
    "good",
    ({ receipt: { approvers } }) =>
      approvers?.length
        ? `Committed, approved by ${approvers.join(", ")}.`
        : "Committed by policy.",
  ],
  answered: ["good", ({ records }) => (records ? count(records, "record") : "Nothing changed.")],
  cancelled: ["quiet", ended],
  failed: ["bad", ended],
  effect: ["quiet", ({ name, state }) => `${name} is ${state}.`],
  settled: ["info", ({ id, state, reason }) => `The effect ${id} is now ${state}: ${reason}`],
  simulated: ["quiet", asked],
  planned: ["quiet", ({ plan }) => `The verdict is ${plan.verdict}.`],
  halted: ["bad", switched],
  restored: ["good", switched],
  granted: ["info", ({ name, scopes }) => `${name}: ${scopeList(scopes)}`],
  signed_out: ["warn", ({ name, reason }) => `${name}: ${reason}`],
  revoked: ["bad", ({ of, reason }) => `${of?.map(({ name }) => name).join(", ")}: ${reason}`],
};

function details({ detail, withheld }) {
  if (withheld)
    return [h("p.muted", "Arguments and rows need the scope agents:approve."), json(detail)];
  const batch = detail.review ?? detail.plan;
  const drawn = batch ? diff(batch) : detail.receipt && committed(detail.receipt);
  return drawn ? [drawn, disclosure("As stored", () => json(detail))] : json(detail);
}

export function entryLine(entry, withRun) {
  const [tone, sentence] = KINDS[entry.kind] ?? ["quiet", () => ""];
  const summary = [
    badge(VERDICTS[entry.detail.verdict] ?? words(entry.kind), tone),
    h("b", entry.actor),
    h(
      "span.said",
      sentence(entry.detail),
      " ",
      withRun && entry.run_id && h("code.muted", shortId(entry.run_id)),
    ),
    moment(entry.at),
  ];
  const link =
    withRun && entry.run_id && h("p", runLink(entry.run_id, `Open the run ${entry.run_id}`));
  return h(
    "li.entry",
    disclosure(summary, () => h("div.stack", link, details(entry))),
  );
}
