// Form fields for a table action: the new values first, and then which rows.

import { h } from "../lib/dom.js";
import { readable, words } from "../lib/text.js";
import { pathName } from "../parts/values.js";
import { combined, editor, framed, partOf, together } from "./fields.js";

const OPERATORS = {
  eq: "is",
  ne: "is not",
  lt: "is below",
  le: "is at most",
  gt: "is above",
  ge: "is at least",
  in: "is one of",
  is_null: "has no value",
  not_null: "has a value",
  add: "goes up by",
  multiply: "is multiplied by",
  append: "gets this added at the end",
  copy: "is copied from",
  set: "becomes",
  remove: "is removed",
};
const TITLES = { set: "New values", values: "Values", adjust: "Adjustments", where: "Which rows" };
const unchangeable = (data, text) => ({ element: text && h("p", text), read: () => data });

export function tableEditor(data, schema) {
  const columnSchema = (name) => partOf(partOf(schema, "set"), name);

  /** A condition or an adjustment. Only its value can be edited. */
  function clause(given) {
    const nested = ["any", "all"].find((name) => given[name]);
    if (nested) {
      const about = given.via
        ? ` in ${given.none ? "no" : "some"} ${readable(given.via.at(-1))}`
        : "";
      const clauses = together(given[nested].map(clause));
      const { element, read } = framed(`${words(nested)} of these${about}`, clauses);
      return { element, read: () => ({ ...given, [nested]: read() }) };
    }
    if (!given.column) {
      return unchangeable(given, `Has ${given.none ? "no" : "some"} ${readable(given.via.at(-1))}`);
    }
    const { column, op = "eq", via = [], path = [], none } = given;
    const subject = pathName([...[...via, column].map(readable), ...path]);
    const label = `${none ? `No ${subject}` : words(subject)} ${OPERATORS[op] ?? readable(op)}`;
    if (given.value == null) return unchangeable(given, label);
    if (op === "replace") {
      const labels = [`In ${subject}, replace`, "With"];
      const { element, read } = together(
        given.value.map((text, place) => editor(labels[place], text, {})),
      );
      return { element, read: () => ({ ...given, value: read() }) };
    }
    const isOwnValue =
      !via.length && !path.length && !/contains|matches|with$|copy|multiply/.test(op);
    const one = { ...(isOwnValue && columnSchema(column)), nullable: false };
    const { element, read } = editor(
      label,
      given.value,
      Array.isArray(given.value) ? { type: "array", items: one } : one,
    );
    return { element, read: () => ({ ...given, value: read() }) };
  }

  const { parts, element, read } = combined(data, (name, part) => {
    if (!TITLES[name] || !Object.keys(part ?? {}).length) return unchangeable(part);
    if (Array.isArray(part)) return framed(TITLES[name], together(part.map(clause)));
    return editor(TITLES[name], part, { properties: {}, ...partOf(schema, name) });
  });
  const where = parts.find(([name]) => name === "where")?.[1].element;
  if (where) element.append(where);
  return { element, read };
}
