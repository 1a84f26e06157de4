// Naming a row, and the way from any row to its history.

import { h } from "../lib/dom.js";
import { isObject } from "../lib/json.js";
import { readable } from "../lib/text.js";
import { can } from "../session.js";
import { rowKey, term } from "./values.js";

// A key is an object of columns and values, or the text that someone typed for one.
const partsOf = (key) => (isObject(key) ? Object.values(key) : [key]);

const isKnown = (key) => {
  const parts = partsOf(key);
  return (
    parts.length > 0 && !parts.some((part) => /^(<generated>|\[(redacted|erased)\])$/.test(part))
  );
};

/**
 * The address of a row's history, or nothing if the row has no key yet or the reader may not look.
 */
export function historyAddress({ table, key }) {
  if (!(can("approve") || can("audit")) || !isKnown(key)) return null;
  return `#/audit/row?${new URLSearchParams({ table, key: isObject(key) ? JSON.stringify(key) : key })}`;
}

/** A row in a sentence, such as "invoice line 12". */
export const mention = ({ table, key }) =>
  isKnown(key) ? `${readable(table)} ${partsOf(key).join(", ")}` : `a row of ${readable(table)}`;

export function historyLink(row) {
  const href = historyAddress(row);
  return href && h("a.aside", { href, "aria-label": `History of ${mention(row)}` }, "History");
}

export const rowName = ({ table, key, label }) => [
  h("b", term(table)),
  rowKey(key, table),
  label && h("bdi.label", label),
];

/** A row that another one points at, by its own name if it has one. */
export function referenceName(reference) {
  const href = historyAddress(reference);
  const name = h("bdi", reference.label || partsOf(reference.key).join(", "));
  const title = `${href ? "History of " : ""}${mention(reference)}`;
  return h(href ? "a.reference" : "span.reference", { href, title }, name);
}
