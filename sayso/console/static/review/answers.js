// The four ways to answer one review. Each answer carries the digest of that review.

import { get, post, runPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { listed, number } from "../lib/text.js";
import { askReason } from "../parts/dialog.js";
import { isWorking, titleOf } from "../parts/outcome.js";
import { notice } from "../parts/widgets.js";
import { openEditor } from "./edit.js";
import { disagreeing } from "./quorum.js";

const EDIT_PATIENCE = 15; // seconds that the dialog waits for an edit's rehearsal

/**
 * `latest()` gives the run as last seen with this review. `onAnswer(run, verdict)` follows an
 * answer.
 */
export function answersTo(latest, choice, onAnswer) {
  const { id, review } = latest();
  const subject = titleOf(latest());
  const decide = (decision) =>
    post(runPath(id, "decisions"), { verdict: "approve", digest: review.digest, ...decision });

  const approveLabel = () =>
    choice.only ? `Approve ${number(choice.kept.length)} of ${number(choice.all.length)}` : "Approve";

  async function sendApproval(reason) {
    onAnswer(await decide({ reason, only: choice.only }), "approve");
  }

  async function sendEdit(edit, reason) {
    let run = await decide({ edit, reason });
    if (isWorking(run)) run = await get(runPath(id), { wait: EDIT_PATIENCE });
    if (run.refused_edit && run.review?.digest === review.digest) {
      throw new Error(`${run.refused_edit.message} The review stands as it was.`);
    }
    onAnswer(run, "edit");
  }

  function approveWithNote() {
    const others = disagreeing(latest().review, choice).map(({ name }) => name);
    askReason({
      title: others.length ? "Approve different rows" : "Approve with a note",
      subject,
      fields:
        others.length > 0 &&
        notice(
          "warn",
          h("b", `${listed(others)} approved other rows than you have ticked. `),
          "Your approvals will not add up, so the review goes on waiting until enough of you tick the same rows.",
        ),
      verb: approveLabel(),
      act: sendApproval,
    });
  }

  return {
    approveLabel,
    approve: () =>
      disagreeing(latest().review, choice).length
        ? approveWithNote()
        : sendApproval("Approved in the console."),
    note: approveWithNote,
    edit: () => openEditor(latest(), subject, sendEdit),
    reject: () =>
      askReason({
        title: "Reject this request",
        subject,
        about: "The run is cancelled, and its requester reads your reason.",
        verb: "Reject",
        tone: "danger",
        act: async (reason) => onAnswer(await decide({ verdict: "reject", reason }), "reject"),
      }),
  };
}
