// Answering a question that a run asked back.

import { post, runPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { can, me } from "../session.js";
import { attempt, button, problemBox, tickBox } from "./widgets.js";

const COMMON_VERBS = `find list create change update rename clear remove raise lower
  how count total average what which who`.split(/\s+/);

export const awaitsMyAnswer = (run) =>
  Boolean(run.result?.question) && !run.successor && run.requester === me.name && can("submit");

/** A sentence that opens with a request's verb is probably a new request. */
function looksLikeRequest(text, { tables, actions }) {
  const opening = (sentence) => sentence.trim().toLowerCase().split(/\s+/, 2);
  const examples = [
    ...tables.flatMap(({ examples }) => examples),
    ...actions.map(({ example }) => example),
  ];
  const verbs = new Set([...COMMON_VERBS, ...examples.map((example) => opening(example)[0])]);
  const [first, second] = opening(text);
  return verbs.has(first) && Boolean(second);
}

/**
 * A tick box that says whether typed text answers the open question. It starts as a guess, which
 * the person can overrule. `update(run, text)` takes the latest run, and returns the box's state.
 */
export function answerSwitch(suggestions) {
  let isOverruled = false;
  const box = h("input", { type: "checkbox", onchange: () => (isOverruled = true) });
  const element = h("div", { hidden: true }, tickBox("This answers the question above", box));
  element.update = (run, text) => {
    element.hidden = !(run && awaitsMyAnswer(run) && text.trim());
    if (element.hidden) isOverruled = false;
    if (!isOverruled) box.checked = !element.hidden && !looksLikeRequest(text, suggestions());
    return box.checked;
  };
  return element;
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
