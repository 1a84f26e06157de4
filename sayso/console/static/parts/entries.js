// Audit entries, as the audit page and a run's timeline show them.

import { h } from "../lib/dom.js";
import { count, inWords, listed, readable, scopeList, shortened, words } from "../lib/text.js";
import { moment } from "../lib/time.js";
import { diff } from "../review/diff.js";
import { editNotices, editSentence, revisionNotice } from "../review/revision.js";
import { committed } from "./outcome.js";
import { mention } from "./rows.js";
import { json, outline } from "./values.js";
import { badge, disclosure, runLink, shortId } from "./widgets.js";

const MAX_ROWS_NAMED = 3;

const sentences = (...parts) => parts.filter(Boolean).join(" ");
const asked = ({ intent, actions, reason }) =>
  [intent ?? actions?.map(words).join(", "), reason].filter(Boolean).join(" · ");
const switched = ({ agent, reason }) => `${agent ?? "Everything"}: ${reason}`;
const ended = ({ error }) => inWords(error?.message) ?? words(error?.code ?? "");
const VERDICTS = { approve: "Approved", reject: "Rejected", edit: "Edited" };

function reviewed({ review }) {
  const edit = review.edits?.find(({ generation }) => generation === review.generation);
  return sentences(
    edit && editSentence(edit),
    review.generation > 1 ? "A new review opened." : "A review opened.",
  );
}

function decided({ only, left_out, reason }) {
  const part = left_out?.length ? `Left out ${shortened(listed(left_out), 200)}.` : "Only a part.";
  return sentences(only && part, reason);
}

function executed({ receipt: { approvers, changes = [], summary } }) {
  const named = summary ? [count(changes, "row")] : changes.slice(0, MAX_ROWS_NAMED).map(mention);
  if (changes.length > named.length) named.push(`${changes.length - named.length} more`);
  const what = named.length ? `Changed ${listed(named)}` : "Committed";
  return approvers?.length
    ? `${what}, approved by ${listed(approvers)}.`
    : `${what}, as policy allows.`;
}

/** For each kind, its tone and its sentence. */
export const KINDS = {
  submitted: ["quiet", asked],
  reviewed: ["warn", reviewed],
  decided: ["info", decided],
  edit_refused: [
    "warn",
    ({ name, message }) => sentences(name && `The edit by ${name} was refused.`, message),
  ],
  stale: ["warn", ({ differences }) => differences?.join(" ")],
  executed: ["good", executed],
  answered: [
    "good",
    ({ records }) => (records ? `Found ${count(records, "row")}.` : "Nothing changed."),
  ],
  cancelled: ["quiet", ended],
  failed: ["bad", ended],
  effect: ["quiet", ({ name, state }) => `${words(name)} is ${state}.`],
  settled: ["info", ({ state, reason }) => `An uncertain effect is now ${state}: ${reason}`],
  simulated: ["quiet", asked],
  planned: ["quiet", ({ plan }) => `The verdict is ${plan.verdict}.`],
  halted: ["bad", switched],
  restored: ["good", switched],
  granted: ["info", ({ name, scopes }) => `${name}: ${scopeList(scopes)}`],
  signed_out: ["warn", ({ name, reason }) => `${name}: ${reason}`],
  revoked: ["bad", ({ of, reason }) => `${of?.map(({ name }) => name).join(", ")}: ${reason}`],
  erased: ["bad", ({ table = "a row", reason }) => `Values of ${readable(table)}: ${reason}`],
};

function details({ detail, withheld }) {
  const stored = disclosure("As stored", () => json(detail));
  if (withheld)
    return [h("p.muted", "Values need the scope agents:audit or agents:approve."), stored];
  const { review, plan, receipt } = detail;
  if (review) return [editNotices(review), revisionNotice(review), diff(review), stored];
  if (plan || receipt) return [plan ? diff(plan) : committed(receipt), stored];
  const given = Object.entries(detail).filter(
    ([name, data]) => data != null && !["digest", "only"].includes(name),
  );
  return [outline(Object.fromEntries(given)), stored];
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
  const link = withRun && entry.run_id && h("p", runLink(entry.run_id, "Open the run"));
  return h(
    "li.entry",
    disclosure(summary, () => h("div.stack", link, details(entry))),
  );
}
