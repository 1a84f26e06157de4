// Answering a question that a run asked back.

import { post, runPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { can, me } from "../session.js";
import { attempt, button, problemBox } from "./widgets.js";

export const awaitsMyAnswer = (run) =>
  Boolean(run.result?.question) && !run.successor && run.requester === me.name && can("submit");

export const sendAnswer = (run, answer) => post(runPath(run.id, "answer"), answer);

/** The question's choices as buttons, and a field if `canType`. `onAnswered(run)` gets the new run. */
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
