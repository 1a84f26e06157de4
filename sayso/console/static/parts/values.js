// Database values, drawn so that NULL, empty text and stray spaces can be told apart.

import { h } from "../lib/dom.js";
import { pretty } from "../lib/json.js";
import { count } from "../lib/text.js";
import { table } from "./widgets.js";

const GENERATED = "<generated>";
const LOOKS_SPECIAL = /^(null|empty text|generated)$|^[ “]| $/i;
const CONTEXT = 60; // characters kept on each side of a difference in a long value

const special = (text) => h("span.special", text);

function written(data) {
  if (typeof data !== "string") return JSON.stringify(data);
  return LOOKS_SPECIAL.test(data) ? `“${data}”` : data;
}

export function value(data, isGenerated = false) {
  if (isGenerated && data === GENERATED) return special("generated");
  if (data == null) return special("NULL");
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

export const pairs = (values, generated = []) =>
  h(
    "dl.pairs",
    Object.entries(values).map(([name, data]) =>
      h("div", h("dt", name), h("dd", value(data, generated.includes(name)))),
    ),
  );

export const rowKey = (key) =>
  Object.entries(key).map(([name, data]) => h("span.key", `${name} `, value(data, true)));

export const json = (data) =>
  h(
    "pre",
    pretty(data)
      .split("\n")
      .map((line) => h("div", line)),
  );

/** What a read returned: rows, or anything else that a look-up gives. */
export function records(list) {
  if (!list.length) return h("p.muted", "No rows match.");
  if (!list.every((record) => record?.constructor === Object)) return json(list);
  const columns = [...new Set(list.flatMap(Object.keys))];
  const cells = (record) =>
    columns.map((name) => Object.hasOwn(record, name) && value(record[name]));
  return [
    table("Records", columns, list.map(cells), "wide"),
    h("p.muted", count(list.length, "row")),
  ];
}
