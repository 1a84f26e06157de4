// Answering a question that a run asked back.

import { post, runPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { can, me } from "../session.js";
import { attempt, button, problemBox } from "./widgets.js";

const COMMON_VERBS = "find list create change update remove what which who".split(" ");

export const awaitsMyAnswer = (run) =>
  Boolean(run.result?.question) && !run.successor && run.requester === me.name && can("submit");

/** A sentence that opens with a request's verb is a new request, even while a question is open. */
export function isNewRequest(text, { tables, actions }) {
  const opening = (sentence) => sentence.trim().toLowerCase().split(/\s+/, 2);
  const examples = [
    ...tables.flatMap(({ examples }) => examples),
    ...actions.map(({ example }) => example),
  ];
  const verbs = new Set([...COMMON_VERBS, ...examples.map((example) => opening(example)[0])]);
  const [first, second] = opening(text);
  return verbs.has(first) && Boolean(second);
}

export const sendAnswer = (run, answer) => post(runPath(run.id, "answer"), answer);

/**
 * The question's choices as buttons, and a field if `canType`. `onAnswered(run)` gets the new run.
 */
export function questionReply(run, onAnswered, canType) {
  if (!awaitsMyAnswer(run)) return null;
  const [element, problem] = [h("div.stack"), problemBox()];
  const send = (answer) =>
    attempt(element, problem, async () => onAnswered(await sendAnswer(run, answer())));
  const choice = ({ label, detail }, place) =>
    h(
      "li",
      button(
        [h("b", label), detail && [" ", h("span.muted", detail)]],
        send(() => ({ choice: place + 1 })),
        "choice",
      ),
    );
  const input = h("input", { "aria-label": "Your answer", required: true, autocomplete: "off" });
  const onsubmit = send(() => ({ text: input.value }));
  if (run.result.choices?.length) {
    element.append(h("ol.choices", { "aria-label": "Choices" }, run.result.choices.map(choice)));
  }
  if (canType)
    element.append(h("form.row.reply", { onsubmit }, input, h("button.primary", "Answer")));
  element.append(problem);
  return element;
}
