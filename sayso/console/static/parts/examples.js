// Example requests, which the server makes from the exposed tables and the app's actions.

import { h } from "../lib/dom.js";
import { words } from "../lib/text.js";
import { openDialog } from "./dialog.js";
import { button } from "./widgets.js";

/** A click puts the sentence into the request box, and sends nothing. */
export const exampleList = (sentences, onPick) =>
  h(
    "ul.examples",
    sentences.map((sentence) =>
      h(
        "li",
        button(sentence, () => onPick(sentence), "choice"),
      ),
    ),
  );

export function openExamples({ tables, actions }, onPick) {
  function pick(sentence) {
    dialog.close();
    onPick(sentence);
  }

  const topic = (name, about, sentences) =>
    h(
      "section.stack",
      h("h3", words(name)),
      about && h("p.muted", about),
      exampleList(sentences, pick),
    );
  const topics = [
    ...actions.map(({ name, description, example }) =>
      topic(name, description, example ? [example] : []),
    ),
    ...tables.map(({ name, columns, examples }) => topic(name, columns.join(", "), examples)),
  ];

  function oninput({ target }) {
    const wanted = target.value.trim().toLowerCase();
    for (const each of topics) each.hidden = !each.textContent.toLowerCase().includes(wanted);
  }

  const dialog = openDialog(
    "What you can ask for",
    h(
      "div.split",
      h("input.grow", {
        type: "search",
        "aria-label": "Find a table or action",
        placeholder: "Find a table or action",
        oninput,
      }),
      button("Close", () => dialog.close()),
    ),
    topics,
  );
}
