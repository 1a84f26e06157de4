// How a run stands, and what came of it.

import { h } from "../lib/dom.js";
import { count, words } from "../lib/text.js";
import { diff } from "../review/diff.js";
import { json, pairs, records } from "./values.js";
import { badge, notice, prose } from "./widgets.js";

export const STATE_TONES = {
  queued: "info",
  parked: "warn",
  approved: "info",
  executed: "good",
  answered: "good",
  cancelled: "quiet",
  failed: "bad",
};

export const isWorking = (run) => run.state === "queued" || run.state === "approved";
export const hasEnded = (run) => !isWorking(run) && run.state !== "parked";
export const stateBadge = ({ state }) => badge(words(state), STATE_TONES[state]);

export function titleOf({ id, intent, review, result }) {
  const actions = review?.actions ?? result?.receipt?.actions ?? [];
  return intent || actions.map((action) => action.summary ?? action.name).join("; ") || `Run ${id}`;
}

/** One sentence. */
export function standing(run) {
  if (run.error) return run.error.message;
  if (run.state === "queued")
    return run.stage === "propose" ? "Working out what to do…" : "Checking…";
  if (run.state === "approved") return "Approved, and about to commit…";
  if (run.state === "parked") return "Waiting for approval.";
  if (run.state === "answered") return "Answered, with nothing changed.";
  const { changes = [], tallies = [] } = run.result?.receipt ?? {};
  const rows = tallies.reduce((sum, tally) => sum + tally.count, changes.length);
  return changes.length ? `Committed ${count(rows, "row")}.` : "Committed.";
}

/** A run's or a plan's result, apart from a receipt. */
export const answer = ({ question, text, records: rows, commands, answer: typed, refusal }) => [
  refusal && notice("warn", `A first attempt was turned down: ${refusal.message}`),
  text && prose(text),
  question && notice("info", prose(question)),
  rows && records(rows),
  typed != null && json(typed),
  commands?.map((command) =>
    h(
      "div",
      h("p", "For the calling app to perform: ", h("b", command.name)),
      pairs(command.arguments),
    ),
  ),
];

export const committed = (receipt) => diff(receipt, { unpreviewed: () => false });

export const failure = ({ state, error }) =>
  notice(state === "failed" ? "bad" : "quiet", h("b", `${words(error.code)}. `), error.message);
