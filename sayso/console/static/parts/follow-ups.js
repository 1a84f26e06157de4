// What can still be done with a run, and its links to the runs before and after it.

import { post, runPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { can, me } from "../session.js";
import { askReason } from "./dialog.js";
import { firstWords, hasEnded, isWorking, laterWords, titleOf } from "./outcome.js";
import { button, notice, runLink } from "./widgets.js";

const FOLLOW_UPS = {
  undo: [
    "Undo",
    "This opens a review of the inverse changes. Nothing changes until it is approved.",
  ],
  retry: ["Retry", "The same request is rehearsed again, as a new run with a new review."],
  cancel: ["Cancel run", "Nothing of this run will commit."],
};

/** The names of the follow-ups that can work for this person. */
export function offered(run) {
  const isMine = run.requester === me.name;
  const mayStart = can("submit") && (isMine || can("approve")) && !run.successor;
  return [
    mayStart && run.can_undo && "undo",
    mayStart && run.can_retry && "retry",
    (isMine || can("revoke")) && !hasEnded(run) && "cancel",
  ].filter(Boolean);
}

/** `onDone(run)` gets the cancelled run, or the one that was started. */
export function followUpButton(run, name, onDone, kind = "plain") {
  const [verb, about] = FOLLOW_UPS[name];
  const act = async (reason) => onDone(await post(runPath(run.id, name), { reason }));
  return button(
    verb,
    () => askReason({ title: verb, subject: titleOf(run), about, verb, act }),
    kind,
  );
}

function successorNotice({ state, undone, successor, result }) {
  if (!successor) return null;
  const link = (text) => runLink(successor.id, text);
  if (undone)
    return notice(
      "warn",
      h("b", "This was undone. "),
      "Its changes are no longer in force. ",
      link("Open the undo"),
    );
  if (state !== "executed") {
    return notice(
      "info",
      result?.question ? link("Open the answer") : ["This was retried. ", link("Open the retry")],
    );
  }
  const stands = isWorking(successor) ? "is on its way" : "waits for approval";
  return notice("info", `An undo of this ${stands}. `, link("Open the undo"));
}

export function threadLinks(run) {
  const { undoes, retries, follows, first, reason } = run;
  const earlier = undoes ?? retries ?? follows;
  const line = (name, ...content) => h("div", h("dt", name), h("dd", content));
  const lines = [
    run.review?.edits?.length > 0 &&
      run.state !== "parked" &&
      firstWords(run) &&
      line("First asked as", firstWords(run)),
    undoes && line("Undoes", runLink(undoes, first?.intent || "an earlier run")),
    retries && line("Retries", runLink(retries, first?.intent || "an earlier run")),
    follows &&
      line(
        "Follows",
        runLink(follows, "the request before it"),
        laterWords(run) && [", with “", laterWords(run), "”"],
      ),
    first &&
      first.id !== earlier &&
      line("First request", runLink(first.id, first.intent || "an earlier run")),
    reason && run.state !== "parked" && line("Reason", reason),
    run.cannot_undo && !run.undone && !run.successor && line("No undo", run.cannot_undo),
  ].filter(Boolean);
  return [
    successorNotice(run),
    run.erased && notice("quiet", "Some of this run's values were erased."),
    lines.length > 0 && h("dl.facts", lines),
  ];
}
