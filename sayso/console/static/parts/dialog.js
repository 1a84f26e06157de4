// Modal dialogs. The browser traps focus, and gives it back.

import { h } from "../lib/dom.js";
import { submitOnEnter } from "../lib/keys.js";
import { attempt, button, field, problemBox } from "./widgets.js";

export function openDialog(title, ...children) {
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", title),
    children,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Ask for a reason, then `act(reason)`. If that fails, the dialog stays with what was typed.
 * `subject` names the request that the dialog is about.
 */
export function askReason({ title, subject, about, fields, verb, tone = "primary", act }) {
  const reason = h("textarea", { rows: 2, required: true, maxlength: 1000 });
  reason.addEventListener("keydown", submitOnEnter);
  const problem = problemBox();
  const form = h(
    "form.stack",
    subject && h("p.subject", subject),
    about && h("p.muted", about),
    fields,
    field("Reason", reason),
    problem,
    h(
      "div.row.end",
      button("Back", () => dialog.close()),
      h(`button.${tone}`, verb),
    ),
  );
  form.onsubmit = attempt(form, problem, async () => {
    if (!reason.value.trim()) throw new Error("Give a reason. It goes into the audit.");
    await act(reason.value.trim());
    dialog.close();
  });
  const dialog = openDialog(title, form);
}
