// Erasing a row's values from Sayso's record.

import { post } from "../lib/api.js";
import { announce, h } from "../lib/dom.js";
import { count } from "../lib/text.js";
import { askReason } from "./dialog.js";
import { attempt, button, notice, problemBox } from "./widgets.js";

/** A dry run comes first, so that the dialog can say how much would be erased. */
export function eraseButton(row, name, onErased) {
  const problem = problemBox();
  const element = h("div");

  async function act(reason) {
    await post("v1/erasures", { ...row, reason });
    announce(`The values of ${name} are erased.`);
    onErased();
  }

  async function ask() {
    const { runs, entries, cancelled } = await post("v1/erasures", {
      ...row,
      reason: "A dry run.",
      dry_run: true,
    });
    askReason({
      title: `Erase ${name}`,
      about:
        "This removes the row's values from Sayso's record. It does not touch the row in your database.",
      fields: notice(
        "warn",
        h("b", "This cannot be undone. "),
        `It reaches ${count(runs, "run")} and ${count(entries, "audit entry", "audit entries")}.`,
        cancelled.length > 0 && ` It cancels ${count(cancelled.length, "open run")}.`,
      ),
      verb: "Erase",
      tone: "danger",
      act,
    });
  }

  element.append(button("Erase…", attempt(element, problem, ask), "wary"), problem);
  return element;
}
