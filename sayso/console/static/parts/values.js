// Database values, drawn so that NULL, empty text and stray spaces can be told apart.

import { h } from "../lib/dom.js";
import { isDocument, isObject, pretty } from "../lib/json.js";
import { count, readable } from "../lib/text.js";

const GENERATED = "<generated>";
const ERASED = "[erased]";
const LOOKS_SPECIAL = /^(null|empty text|generated|absent|erased)$|^[ “]| $/i;
const CONTEXT = 60; // characters kept on each side of a difference in a long value

export const special = (text) => h("span.special", text);

function written(data) {
  if (typeof data !== "string") return JSON.stringify(data);
  return LOOKS_SPECIAL.test(data) ? `“${data}”` : data;
}

export function value(data, isGenerated = false) {
  if (isGenerated && data === GENERATED) return special("generated");
  if (data === undefined) return special("absent");
  if (data === null) return special("NULL");
  if (data === ERASED) return special("erased");
  if (data === "") return special("empty text");
  return h("bdi.value", written(data));
}

/** The two sides of an update. In longer values, the part that differs is marked. */
export function contrast(before, after, isGenerated) {
  const plain = [value(before), value(after, isGenerated)];
  if (!plain.every((side) => side.matches(".value"))) return plain;
  const [old, next] = [before, after].map((side) => [...written(side)]);
  const shorter = Math.min(old.length, next.length);
  let [start, end] = [0, 0];
  while (start < shorter && old[start] === next[start]) start++;
  while (end < shorter - start && old.at(-1 - end) === next.at(-1 - end)) end++;
  // A change of type alone, as from 1 to "1", would otherwise show as no change.
  if (start === Math.max(old.length, next.length))
    return [before, after].map((side) => value(JSON.stringify(side)));
  if (start + end < 12) return plain;
  return [old, next].map((chars) =>
    h(
      "bdi.value",
      shared(chars.slice(0, start)),
      h("mark", chars.slice(start, chars.length - end).join("")),
      shared(chars.slice(chars.length - end)),
    ),
  );
}

function shared(chars) {
  if (chars.length < 4 * CONTEXT) return chars.join("");
  const skipped = special(`${count(chars.length - 2 * CONTEXT, "character")} unchanged`);
  return [chars.slice(0, CONTEXT).join(""), skipped, chars.slice(-CONTEXT).join("")];
}

/** A table's or column's name in plain words. Its exact spelling shows on hover. */
export const term = (name) => h("span", { title: name }, readable(name));

/** A path inside a document, such as "settings › colours › item 2". */
export const pathName = (path) =>
  path.map((step) => (typeof step === "number" ? `item ${step + 1}` : step)).join(" › ");

/** Names and values. `beside(name)` may add something after a value. */
export const pairs = (values, { generated = [], beside = () => null, draw = value } = {}) =>
  h(
    "dl.pairs",
    Object.entries(values).map(([name, data]) =>
      h("div", h("dt", term(name)), h("dd", draw(data, generated.includes(name)), beside(name))),
    ),
  );

/** Arguments or an answer, as nested lists and not as JSON. */
export function outline(data) {
  if (!isDocument(data)) return value(data);
  if (!Object.keys(data).length) return special("nothing");
  if (isObject(data)) return pairs(data, { draw: outline });
  const items = data.map((item) => h("li", outline(item)));
  return h(data.some(isDocument) ? "ul.outline" : "ul.outline.flat", items);
}

/** Beside its table's name, a key such as "invoice id" is only "id". */
export const rowKey = (key, table) =>
  Object.entries(key).map(([name, data]) => {
    const label = readable(name) === `${readable(table)} id` ? "id" : term(name);
    return h("span.key", label, " ", value(data, true));
  });

export const json = (data) =>
  h(
    "pre",
    pretty(data)
      .split("\n")
      .map((line) => h("div", line)),
  );
