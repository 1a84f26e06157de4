// The dialog in which an approver changes what a request asks for.

import { h } from "../lib/dom.js";
import { isSame } from "../lib/json.js";
import { listed, words } from "../lib/text.js";
import { loadActions } from "../parts/catalog.js";
import { askReason } from "../parts/dialog.js";
import { notice } from "../parts/widgets.js";
import { actionTitle } from "./diff.js";
import { combined, editor, partOf, resolved } from "./fields.js";
import { tableEditor } from "./table-fields.js";

export const isEditable = (action) => Object.keys(action.arguments).length > 0;

function actionEditor(action, parameters) {
  const schema = resolved(parameters);
  if (action.divisible) return tableEditor(action.arguments, schema);
  return combined(action.arguments, (name, data) =>
    editor(words(name), data, partOf(schema, name)),
  );
}

function warnings({ review, progress }) {
  const approvers = review.approvals.map(({ name }) => name);
  return [
    progress.editing_costs_vote &&
      notice(
        "warn",
        h("b", "You will not be able to approve it afterwards. "),
        "This request needs the approval of someone who did not request or edit it.",
      ),
    approvers.length > 0 && notice("warn", `${listed(approvers)} will have to approve again.`),
  ];
}

/**
 * `send(edit, reason)` throws if the edit is refused. The dialog then stays, with what was typed.
 */
export async function openEditor(run, subject, send) {
  const schemas = new Map((await loadActions()).map(({ name, parameters }) => [name, parameters]));
  const editors = run.review.actions
    .filter(isEditable)
    .map((action) => [action, actionEditor(action, schemas.get(action.name))]);
  askReason({
    title: "Edit the request",
    subject,
    about: "Nothing commits yet. The edit is rehearsed, and opens a new review.",
    fields: [
      warnings(run),
      editors.map(([action, { element }]) =>
        h("div.stack", editors.length > 1 && h("h3", actionTitle(action)), element),
      ),
    ],
    verb: "Review the edit",
    act(reason) {
      const changed = editors
        .map(([action, { read }]) => [action, read()])
        .filter(([action, edited]) => !isSame(edited, action.arguments));
      if (!changed.length) throw new Error("Nothing has been changed.");
      return send(Object.fromEntries(changed.map(([{ id }, edited]) => [id, edited])), reason);
    },
  });
}
