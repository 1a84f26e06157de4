// One request in a conversation, and the reply to it as it develops.

import { get, listen, post, runPath } from "../lib/api.js";
import { announce, fill, h, region } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { readable } from "../lib/text.js";
import { liveReview } from "../review/live.js";
import { followUpButton, offered } from "./follow-ups.js";
import { markdown } from "./markdown.js";
import * as outcome from "./outcome.js";
import { questionReply } from "./question.js";
import { receipt } from "./receipt.js";
import { attempt, button, problemBox, prose, runLink } from "./widgets.js";

// A browser has few connections to spare, so only the latest run streams, and only while it works.
let streaming;

/**
 * `ask(request)` starts a run in the conversation, and `onNext(run)` adds one to the thread.
 * The element has the `run` as it was last seen, and `refreshNow()`.
 */
export function exchange(first, signal, { ask, onNext }) {
  const [steps, draft] = [h("p.muted"), h("div.muted")];
  const problem = problemBox();
  const review = liveReview(() => refreshNow());
  const status = region("div.stack", reply);
  const said = h(
    "div.said-by-me",
    prose(outcome.laterWords(first) || first.intent || outcome.titleOf(first)),
  );
  const element = h("li.stack", said, status, steps, draft, review, problem);
  streaming?.abort();
  const working = (streaming = new AbortController());
  let [text, state] = ["", first.state];

  function goOn(run) {
    if (run.id !== first.id) onNext(run);
    refreshNow();
  }

  function tools(run) {
    const inPlace = (label, send) =>
      button(
        label,
        attempt(element, problem, async () => goOn(await send())),
        "small",
      );
    const cancel = () => post(runPath(run.id, "cancel"), { reason: "Cancelled by its requester." });
    const names = offered(run);
    const mayAskAgain =
      outcome.brokeDown(run) && run.intent && !run.successor && !names.includes("retry");
    return [
      names.includes("cancel") && inPlace("Cancel", cancel),
      names.includes("retry") &&
        inPlace("Retry", () => post(runPath(run.id, "retry"), { reason: "Asked again." })),
      mayAskAgain &&
        h(
          "span.again",
          inPlace("Retry", () => ask({ intent: run.intent, follows: run.id })),
        ),
      names.includes("undo") && followUpButton(run, "undo", goOn, "small"),
    ];
  }

  function reply(run) {
    const speaksForItself = run.error || run.result?.question || run.result?.receipt;
    return [
      h(
        "div.row",
        outcome.stateBadge(run),
        !speaksForItself && h("span.muted", outcome.standing(run)),
        tools(run),
        runLink(run.id, "Open the run"),
      ),
      run.error && outcome.failure(run),
      run.result && outcome.answer(run.result, run),
      questionReply(run, goOn, false),
      run.result?.receipt && receipt(run),
    ];
  }

  async function refresh() {
    const run = (element.run = await get(runPath(first.id), {}, signal));
    status.show(run);
    review.show(run);
    if (run.state !== state) {
      announce(run.result?.question ?? run.result?.text ?? outcome.standing(run));
      // The thread has shifted, so another review's button may now be under the pointer.
      for (const other of document.querySelectorAll(".embedded")) other.wake();
      const isAwaited = !element.nextSibling && document.activeElement.closest(".composer");
      if (isAwaited) element.scrollIntoView({ block: "start" });
    }
    state = run.state;
    if (!outcome.isWorking(run)) {
      working.abort();
      fill(steps);
      fill(draft);
    }
    return !outcome.hasEnded(run) || Boolean(run.successor && !outcome.hasEnded(run.successor));
  }

  function onTurn({ data }) {
    fill(steps, data.turn > 1 ? `Thinking, step ${data.turn}…` : "");
    fill(draft, (text = ""));
  }

  status.show((element.run = first));
  const refreshNow = (element.refreshNow = poll(signal, 1, refresh, problem.reportLasting));
  if (outcome.isWorking(first)) {
    listen(runPath(first.id, "events"), AbortSignal.any([signal, working.signal]), {
      review: refreshNow,
      end: refreshNow,
      turn: onTurn,
      tool: ({ data }) => fill(steps, `Looked up ${readable(data.name).replace(/^find /, "")}…`),
      child: ({ data }) => fill(steps, `The agent ${data.agent} ${data.state}…`),
      text: ({ data }) => fill(draft, markdown((text += data.text))),
    });
  }
  return element;
}
