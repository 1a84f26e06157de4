// One review and its buttons. A panel shows one digest for life, and answers with that digest.

import { announce, fill, h, region } from "../lib/dom.js";
import { isWorking, standing, titleOf } from "../parts/outcome.js";
import { attempt, button, notice, problemBox } from "../parts/widgets.js";
import { answersTo } from "./answers.js";
import { BulkChoice } from "./bulk-choice.js";
import { Choice } from "./choice.js";
import { isEditable } from "./edit.js";
import { approvalProgress } from "./quorum.js";
import { requestDetails, scrolling } from "./request.js";
import { reviewRows } from "./rows.js";

// Approve turns on this long after a review appears, or after a press that came too early.
// So a double click, or a run of key presses, cannot carry over to the next review.
const GLANCE = 600; // milliseconds

/** `onAnswer(run, verdict, digest)` follows an answer. `onMoveOn(run)` asks for a new panel. */
export function reviewPanel(run, { onAnswer, onMoveOn, hasKeys = false }) {
  const { review, progress } = run;
  const choice = review.summary ? new BulkChoice(review) : new Choice(review);
  let standingRun = run; // the run as it was last seen with this review open
  let [latest, isAwake, isClosed, timer] = [run, false, false];

  const problem = problemBox();
  const approvals = region("div.approvals", ([open]) => approvalProgress(open, choice));
  const closed = region("div.outdated", (text) => text && closedNotice(text));
  const refusal = region("div", (edit) => edit && refusedEdit(edit));
  const controls = h("div.row.controls");
  const answers = answersTo(
    () => standingRun,
    choice,
    (answered, verdict) => onAnswer(answered, verdict, review.digest),
  );

  const mayAnswer = () => progress.may_answer && !isClosed;
  const mayApprove = () => mayAnswer() && choice.kept.length > 0;
  const mayEdit = progress.may_edit && review.actions.some(isEditable);
  // While one command waits for the server, the others do nothing.
  const command = (isAllowed, answer) => attempt(controls, problem, () => isAllowed() && answer());
  const approveNow = command(mayApprove, answers.approve);
  const commands = {
    approve: () => (isAwake ? approveNow() : wake()),
    note: command(mayApprove, answers.note),
    edit: command(() => mayAnswer() && mayEdit, answers.edit),
    reject: command(mayAnswer, answers.reject),
  };

  const keyed = (label, key, name, kind = "plain") =>
    button(label, commands[name], kind, { "aria-keyshortcuts": hasKeys && key });
  const approve = keyed("Approve", "a", "approve", "primary");
  const note = keyed("Add note", "n", "note");
  const [edit, reject] = [keyed("Edit", "e", "edit"), keyed("Reject", "r", "reject", "wary")];

  function drawControls() {
    fill(approve, answers.approveLabel());
    approve.ariaDisabled = String(!isAwake || !mayApprove());
    note.ariaDisabled = String(!mayApprove());
    edit.ariaDisabled = reject.ariaDisabled = String(isClosed);
  }

  function wake() {
    clearTimeout(timer);
    isAwake = false;
    drawControls();
    timer = setTimeout(() => {
      isAwake = true;
      drawControls();
    }, GLANCE);
  }

  function closedNotice(text) {
    const label = latest.state === "parked" ? "Show the new review" : "Move on";
    announce(text);
    return notice(
      "warn",
      h("span", text),
      button(label, () => onMoveOn(latest), "small"),
    );
  }

  function update(fresh) {
    latest = fresh;
    isClosed = fresh.state !== "parked" || fresh.review.digest !== review.digest;
    if (!isClosed) standingRun = fresh;
    approvals.show([standingRun, Boolean(choice.only)]);
    refusal.show(standingRun.refused_edit ?? null);
    closed.show(isClosed && whyClosed(fresh));
    drawControls();
  }

  choice.onChange = () => {
    update(latest);
    announce(`${choice.kept.length} of ${choice.all.length} ticked`);
  };
  const title = scrolling(h("h2", { tabindex: -1 }, titleOf(run)));
  const element = h(
    "article.review",
    { "aria-label": "Review" },
    h(
      "div.review-body",
      { tabindex: 0, role: "group", "aria-label": "The request and its rows" },
      h("div.intent", title, requestDetails(run), refusal),
      reviewRows(run, choice),
      approvals,
    ),
    h(
      "footer",
      closed,
      problem,
      progress.may_answer
        ? fill(controls, approve, note, mayEdit && edit, reject)
        : h("p.muted", "This review is for someone else to answer."),
    ),
  );
  update(run);
  wake();
  return { element, title, run, choice, commands, update, wake };
}

function whyClosed(run) {
  if (run.state === "parked") return "This review is closed. A new review has replaced it.";
  if (isWorking(run) && !run.review) return "The request has changed, and is being checked again…";
  return `This review is closed. ${standing(run)}`;
}

const refusedEdit = ({ name, message }) =>
  notice("quiet", h("b", `An edit by ${name} was refused. `), message);
