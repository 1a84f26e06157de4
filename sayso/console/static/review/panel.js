// One review and its buttons. A panel shows one digest for life, and answers with that digest.

import { post, runPath } from "../lib/api.js";
import { announce, fill, h, region } from "../lib/dom.js";
import { ago, left } from "../lib/time.js";
import { askReason } from "../parts/dialog.js";
import { standing } from "../parts/outcome.js";
import { attempt, button, notice, problemBox, prose, runLink } from "../parts/widgets.js";
import { Choice } from "./choice.js";
import { diff, footprint } from "./diff.js";
import { openEditor } from "./edit.js";
import { mayAnswer, progress } from "./quorum.js";

// Approve wakes this long after a review appears, or after a press that came too early.
// So a double click, or a run of key presses, cannot carry over to the next review.
const GLANCE = 600; // milliseconds

/** `onAnswer(run, verdict, digest)` follows an answer. `onMoveOn(run)` asks for a new panel. */
export function reviewPanel(run, { onAnswer, onMoveOn, hasKeys = false }) {
  const { review } = run;
  const choice = new Choice(review);
  const isOpen = mayAnswer(review);
  const problem = problemBox();
  const approvals = region("div.approvals", (latest) => progress(latest, choice, isOpen));
  const outdated = region("div.outdated", (text) => text && explain(text));
  let [latest, isAwake, isOutdated, timer] = [run, false, false];

  async function answer(decision) {
    const body = { verdict: "approve", digest: review.digest, ...decision };
    const answered = await post(runPath(run.id, "decisions"), body);
    onAnswer(answered, decision.edit ? "edit" : body.verdict, review.digest);
  }

  const controls = h("div.row.controls");
  const send = (reason) => answer({ reason, only: choice.only });
  const sendPlain = attempt(controls, problem, () => send("Approved in the console."));
  const mayApprove = () => isOpen && !isOutdated && choice.kept.length > 0;
  const commands = {
    approve: () => (isAwake ? mayApprove() && sendPlain() : wake()),
    note: () =>
      mayApprove() && askReason({ title: "Approve with a note", verb: approveLabel(), act: send }),
    edit: () => isOutdated || openEditor(review, (edit, reason) => answer({ edit, reason })),
    reject: () =>
      isOutdated ||
      askReason({
        title: "Reject this request",
        about: "The run is cancelled, and its requester reads your reason.",
        verb: "Reject",
        tone: "danger",
        act: (reason) => answer({ verdict: "reject", reason }),
      }),
  };

  const keyed = (label, key, command, kind = "plain") =>
    button(label, command, kind, { "aria-keyshortcuts": hasKeys && key });
  const approve = keyed("Approve", "a", commands.approve, "primary");
  const note = keyed("Add note", "n", commands.note);
  const others = [keyed("Edit", "e", commands.edit), keyed("Reject", "r", commands.reject, "wary")];
  const approveLabel = () =>
    choice.only ? `Approve ${choice.kept.length} of ${choice.all.length}` : "Approve";

  function drawControls() {
    fill(approve, approveLabel());
    approve.ariaDisabled = String(!isAwake || !mayApprove());
    note.ariaDisabled = String(!mayApprove());
    for (const other of others) other.ariaDisabled = String(isOutdated);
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

  function explain(text) {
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
    const isSame = fresh.review?.digest === review.digest;
    if (isSame) approvals.show(fresh.review);
    isOutdated = !isSame || fresh.state !== "parked";
    const why = fresh.state === "parked" ? "A new review has replaced it." : standing(fresh);
    outdated.show(isOutdated && `This review is closed. ${why}`);
    drawControls();
  }

  choice.onChange = () => {
    drawControls();
    announce(`${choice.kept.length} of ${choice.all.length} ticked`);
  };
  const names = new Set(review.actions.map((action) => action.name));
  const title = h("h2", { tabindex: -1 }, review.intent || [...names].join(", "));
  const element = h(
    "article.review",
    { "aria-label": "Review" },
    h(
      "div.review-body",
      h("div.intent", title, context(run)),
      h("div.rows", differences(review), diff(review, { choice: isOpen ? choice : null })),
      approvals,
    ),
    h(
      "footer",
      outdated,
      problem,
      isOpen
        ? fill(controls, approve, note, others)
        : h("p.muted", "This review is for someone else to answer."),
    ),
  );
  update(run);
  wake();
  return { element, title, run, choice, commands, update, wake };
}

const differences = ({ differences: lines }) =>
  lines.length > 0 &&
  notice(
    "warn",
    h("b", "Different from the last review"),
    h(
      "ul",
      lines.map((line) => h("li", line)),
    ),
  );

function context({ id, agent, created_at, review }) {
  const fact = (name, content) => content && h("div", h("dt", name), h("dd", content));
  const reasons = [...new Set(review.actions.map((action) => action.reason))].filter(Boolean);
  return [
    h("div.row", footprint(review)),
    h(
      "dl.facts",
      fact("Asked by", [h("bdi", review.requester), ", ", ago(created_at)]),
      fact("Agent", agent),
      fact("Expires", left(review.expires_at)),
      fact("Run", runLink(id)),
    ),
    reasons.length > 0 && h("div", h("h3", "Why it needs a review"), reasons.map(prose)),
    review.explanation && h("div", h("h3", "Explanation"), prose(review.explanation)),
  ];
}
