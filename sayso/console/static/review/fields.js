// Form fields for an action's arguments, typed by its JSON Schema or else by the values themselves.
// An editor is {element, read}. One that nobody touched reads exactly the value that it was given.

import { h } from "../lib/dom.js";
import { isDocument, isNumber, isObject, parse, parseField, pretty } from "../lib/json.js";
import { readable, spelled, words } from "../lib/text.js";
import { field, select, tickBox } from "../parts/widgets.js";

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;
const DATE = /^\d{4}-\d\d-\d\d$/;

/** One schema in place of a reference or a union, with `nullable` said outright. */
export function resolved(schema = {}, root = schema) {
  if (schema.$ref) return resolved(root.$defs?.[schema.$ref.split("/").at(-1)], root);
  if (schema.anyOf) {
    const others = schema.anyOf.filter((each) => each.type !== "null");
    return { ...resolved(others[0], root), nullable: others.length < schema.anyOf.length };
  }
  const types = [schema.type ?? []].flat();
  return {
    ...schema,
    root,
    type: types.find((type) => type !== "null"),
    nullable: types.includes("null"),
  };
}

export const partOf = (schema, name) => resolved(schema.properties?.[name], schema.root);

export function editor(label, data, schema) {
  if (isObject(data) && schema.properties) return group(label, data, schema);
  if (Array.isArray(data) && schema.type === "array") {
    const items = resolved(schema.items, schema.root);
    if (data.every(isPlain) && !data.includes(null)) return listEditor(label, data, items);
    if (items.properties) return numberedGroups(label, data, items);
  }
  const isJson =
    !isPlain(data) ||
    ["object", "array"].includes(schema.type) ||
    schema.description?.startsWith("any JSON");
  return isJson ? jsonEditor(label, data) : scalarEditor(label, data, schema);
}

// Text with unseen characters, other than line feeds, is edited as JSON, where they show and
// survive.
const isPlain = (data) =>
  typeof data === "string"
    ? data.split("\n").every((line) => spelled(line) === line)
    : !isDocument(data);

/** Editors for the parts of an object. `editorOf(name, value)` makes each. */
export function combined(data, editorOf) {
  const parts = Object.entries(data).map(([name, part]) => [name, editorOf(name, part)]);
  return {
    parts,
    element: h(
      "div.stack",
      parts.map(([, part]) => part.element),
    ),
    read: () => Object.fromEntries(parts.map(([name, part]) => [name, part.read()])),
  };
}

export const framed = (label, { element, read }) => ({
  element: h("fieldset.stack", h("legend", label), element),
  read,
});

export const together = (editors) => ({
  element: editors.map((each) => each.element),
  read: () => editors.map((each) => each.read()),
});

/** An object's fields, and a menu of those that it could also have. */
function group(label, data, schema) {
  const fieldFor = (name, value) => editor(words(name), value, partOf(schema, name));
  const { parts, element, read } = combined(data, fieldFor);
  const unused = Object.keys(schema.properties).filter((name) => !Object.hasOwn(data, name));

  function add() {
    const name = menu.value;
    const part = fieldFor(name, partOf(schema, name).type === "array" ? [] : "");
    parts.push([name, part]);
    element.append(part.element);
    menu.selectedOptions[0].remove();
    menu.value = "";
    part.element.querySelector("input, select, textarea").focus();
  }

  const options = [["", "Add a field…"], ...unused.map((name) => [name, words(name)])];
  const menu = select(options, {
    "aria-label": `Add a field to ${readable(label)}`,
    onchange: add,
  });
  return framed(label, { element: [element, unused.length > 0 && h("div", menu)], read });
}

const numberedGroups = (label, data, schema) =>
  together(data.map((item, place) => editor(`${label} ${place + 1}`, item, schema)));

/** Reads `data` until the control's text is changed, and from then on `convert(text)`. */
function reader(control, data, convert) {
  const first = control.value;
  return () => (control.value === first ? data : convert(control.value));
}

function typed(label, text, { type }, earlier) {
  if (type === "boolean" || typeof earlier === "boolean") return text === "true";
  if (!(type ? ["integer", "number"].includes(type) : isNumber(earlier))) return text;
  const trimmed = text.trim();
  // A decimal that came as text goes back as text, and the server reads it as people type it.
  if (typeof earlier === "string") return trimmed;
  if (JSON_NUMBER.test(trimmed)) return parse(trimmed);
  throw new Error(`${label} must be a number, such as 12 or 12.50.`);
}

function controlFor(data, { type, format, enum: options }) {
  const text = String(data ?? "");
  let choices = options
    ?.filter((option) => option !== null)
    .map((option) => [String(option), String(option)]);
  if (type === "boolean" || typeof data === "boolean")
    choices = [
      ["true", "Yes"],
      ["false", "No"],
    ];
  if (choices) {
    const isOffered = choices.some(([option]) => option === text);
    return select(isOffered ? choices : [[text, text], ...choices]);
  }
  if (format === "date" && (!text || DATE.test(text))) return h("input", { type: "date" });
  if (text.length > 60 || text.includes("\n")) return h("textarea.growing");
  const isNumeric = ["integer", "number"].includes(type) || isNumber(data);
  return h("input", { inputmode: isNumeric && "decimal", autocomplete: "off" });
}

function scalarEditor(label, data, schema) {
  const control = Object.assign(controlFor(data, schema), { value: String(data ?? "") });
  const read = reader(control, data, (text) => typed(label, text, schema, data));
  if (data !== null && !schema.nullable) return { element: field(label, control), read };
  const isNull = h("input", { type: "checkbox", checked: data === null });
  control.addEventListener("input", () => (isNull.checked = false));
  return {
    element: h("div.row.nullable", field(label, control), tickBox("No value", isNull)),
    read: () => (isNull.checked ? null : (read() ?? "")),
  };
}

function listEditor(label, data, schema) {
  if (data.some((item) => item === "" || String(item).includes("\n")))
    return jsonEditor(label, data);
  const control = Object.assign(h("textarea.growing"), { value: data.join("\n") });
  const items = (text) =>
    text
      .split("\n")
      .filter((line) => line.trim())
      .map((line) => typed(`Each line of “${label}”`, line, schema, data[0]));
  return {
    element: field(`${label} (one on each line)`, control),
    read: reader(control, data, items),
  };
}

function jsonEditor(label, data) {
  const control = Object.assign(h("textarea.code", { spellcheck: "false" }), {
    value: pretty(data),
  });
  const read = reader(control, data, (text) => parseField(label, text));
  return { element: field(`${label} (JSON)`, control), read };
}
