// How a run stands, and what came of it.

import { h } from "../lib/dom.js";
import { count, inWords, words } from "../lib/text.js";
import { actionTitle, diff } from "../review/diff.js";
import { me } from "../session.js";
import { markdown } from "./markdown.js";
import { records } from "./records.js";
import { outline } from "./values.js";
import { badge, disclosure, notice, shortId } from "./widgets.js";

/** For each state, its label and its tone. */
export const STATES = {
  queued: ["Working", "info"],
  parked: ["Waiting", "warn"],
  approved: ["Approved", "info"],
  executed: ["Executed", "good"],
  answered: ["Answered", "good"],
  cancelled: ["Cancelled", "quiet"],
  failed: ["Failed", "bad"],
};

// The server's message for these is for an administrator, so the reader first gets plain words.
const BREAKDOWNS = {
  provider_failed: "The model did not answer.",
  reply_cut_off: "The model's answer was cut off.",
  invalid_answer: "The model's answer could not be used.",
  turn_limit: "The model did not reach an answer.",
  action_failed: "The app's own code failed.",
  database_error: "The database could not do this.",
  worker_lost: "The worker that had this request stopped.",
  deadline: "This took too long.",
  misconfigured: "Sayso is not set up for this.",
  internal: "Something went wrong inside Sayso.",
};

export const isWorking = (run) => run.state === "queued" || run.state === "approved";
export const hasEnded = (run) => !isWorking(run) && run.state !== "parked";

/** Whether the model ended its turn without a word, a question or any rows. */
const saidNothing = ({ state, result }) =>
  state === "answered" &&
  Boolean(result) &&
  !result.text?.trim() &&
  ["question", "records", "commands", "answer"].every((part) => result[part] == null);

/** Whether asking the same thing again might go better. */
export const brokeDown = (run) => Object.hasOwn(BREAKDOWNS, run.error?.code) || saidNothing(run);

export function stateBadge(run) {
  if (run.undone) return badge("Undone");
  if (run.result?.question) {
    const isOpenForMe = !run.successor && run.requester === me.name;
    return isOpenForMe ? badge("Needs your answer", "warn") : badge("Asked back");
  }
  if (saidNothing(run)) return badge("No answer", "warn");
  return badge(...STATES[run.state]);
}

/** The words that began the run's thread. An answer such as "60" says nothing alone. */
export const firstWords = (run) => (run.undoes ? run.intent : (run.first?.intent ?? run.intent));

/** What this run added to its thread's first words, if anything. */
export function laterWords(run) {
  const first = firstWords(run);
  // The intent of a clicked choice is "the first words → the choice".
  return run.intent !== first && run.intent?.replace(`${first} → `, "");
}

/** After an edit the requester's words no longer say what will happen, so the actions do. */
export function titleOf(run) {
  const actions = run.review?.actions ?? run.result?.receipt?.actions ?? [];
  const summary =
    actions.length > 2
      ? `${actionTitle(actions[0])}, and ${actions.length - 1} more actions`
      : actions.map(actionTitle).join("; ");
  if (run.review?.edits?.length) return `${summary} (edited)`;
  return firstWords(run) || summary || `Run ${shortId(run.id)}`;
}

/** One sentence. */
export function standing(run) {
  if (run.activity) {
    const { doing, done, total } = run.activity;
    return `${words(doing)}: ${count(done, "row")} of ${total.toLocaleString("en")}…`;
  }
  if (run.error) return BREAKDOWNS[run.error.code] ?? inWords(run.error.message);
  if (run.state === "queued")
    return run.stage === "propose" ? "Working out what to do…" : "Checking…";
  if (run.state === "approved") return "Approved, and about to commit…";
  if (run.state === "parked") return "Waiting for approval.";
  if (run.state === "answered")
    return saidNothing(run) ? "The model said nothing." : "Nothing was changed.";
  const { changes = [], tallies = [] } = run.result?.receipt ?? {};
  const shown = changes.length ?? changes; // A paged receipt has only their number.
  const rows = tallies.reduce((sum, tally) => sum + tally.count, shown);
  return shown ? `Committed ${count(rows, "row")}.` : "Committed.";
}

/** A run's or a plan's result, apart from a receipt. */
export const answer = (result, run) => [
  result.refusal && notice("warn", `A first attempt was turned down: ${result.refusal.message}`),
  result.text && markdown(result.text),
  result.question && notice("info", markdown(result.question)),
  result.records && records(result, run?.requester === me.name && run),
  result.answer != null && outline(result.answer),
  result.commands?.map((command) =>
    h(
      "div",
      h("p", "For the calling app to perform: ", h("b", words(command.name))),
      outline(command.arguments),
    ),
  ),
];

export const committed = (receipt, rowsOf) => diff(receipt, { unpreviewed: () => false, rowsOf });

export function failure({ state, error }) {
  const plain = BREAKDOWNS[error.code];
  if (!plain)
    return notice(
      state === "failed" ? "bad" : "quiet",
      h("b", `${words(error.code)}. `),
      inWords(error.message),
    );
  return notice(
    "bad",
    h("p", h("b", `${plain} `), "Nothing was changed."),
    disclosure("Details for an administrator", () => h("p", error.message)),
  );
}
