// A form over a batch's arguments.

import { h } from "../lib/dom.js";
import { isObject, parseField, pretty } from "../lib/json.js";
import { spelled } from "../lib/text.js";
import { askReason } from "../parts/dialog.js";
import { field, tickBox } from "../parts/widgets.js";

export function openEditor(review, send) {
  const editors = review.actions.map((action) => [action, editor([], action.arguments)]);
  askReason({
    title: "Edit the arguments",
    about: "Nothing commits yet. An edit clears the approvals and opens a new review.",
    fields: editors.map(([action, { element }]) =>
      h("fieldset.stack", h("legend", action.name), element),
    ),
    verb: "Review the edit",
    act(reason) {
      const changed = editors
        .map(([action, { read }]) => [action, read()])
        .filter(([action, edited]) => JSON.stringify(edited) !== JSON.stringify(action.arguments));
      if (!changed.length) throw new Error("No argument has been changed.");
      return send(Object.fromEntries(changed.map(([{ id }, edited]) => [id, edited])), reason);
    },
  });
}

function editor(path, data) {
  if (isObject(data) && path.length < 2) {
    const parts = Object.entries(data).map(([name, part]) => [name, editor([...path, name], part)]);
    return {
      element: parts.map(([, part]) => part.element),
      read: () => Object.fromEntries(parts.map(([name, part]) => [name, part.read()])),
    };
  }
  // Text with unseen characters is edited as JSON, where they show and survive.
  const isPlain = data === null || (typeof data === "string" && spelled(data) === data);
  return (isPlain ? textEditor : jsonEditor)(path.join(" "), data);
}

function textEditor(name, data) {
  const isNull = h("input", { type: "checkbox", checked: data === null });
  const input = h("input", { value: data, oninput: () => (isNull.checked = false) });
  return {
    element: h("div.row.nullable", field(name, input), tickBox("NULL", isNull)),
    read: () => (isNull.checked ? null : input.value),
  };
}

function jsonEditor(name, data) {
  const text = pretty(data).replace(/\n {4,}|\n {2}(?=[}\]])/g, " "); // one item a line
  const rows = Math.min(text.split("\n").length + Math.floor(text.length / 70), 10);
  const input = h("textarea.code", { rows, spellcheck: "false" });
  input.value = text;
  return { element: field(`${name} (JSON)`, input), read: () => parseField(name, input.value) };
}
