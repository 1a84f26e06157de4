// JSON whose numbers keep their spelling. A rounded 64-bit key would name another row, and 10.00
// must go back to the database as 10.00.

import { spelled } from "./text.js";

/** A number that JavaScript would write differently. It still works in arithmetic. */
class ExactNumber extends Number {
  #source;

  constructor(source) {
    super(source);
    this.#source = source;
  }

  toString() {
    return this.#source;
  }

  toJSON() {
    return JSON.rawJSON(this.#source);
  }
}

export const parse = (text) =>
  JSON.parse(text, (_, value, { source } = {}) =>
    typeof value === "number" && source && String(value) !== source
      ? new ExactNumber(source)
      : value,
  );

export const isNumber = (value) => typeof value === "number" || value instanceof ExactNumber;

// The test reads no property, since a user's document may have a key named "constructor".
export const isObject = (value) =>
  value != null && Object.getPrototypeOf(value) === Object.prototype;

export const isDocument = (value) => isObject(value) || Array.isArray(value);
export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
export const pretty = (value) => JSON.stringify(value, null, 2).split("\n").map(spelled).join("\n");

/** Read what a person typed into the field called `name`. */
export function parseField(name, text) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${error.message}`);
  }
}

/** Each path at which two documents differ. A side that lacks the path is `undefined`. */
export function changedPaths(before, after, path = []) {
  const [old, next] = alignedParts(before, after) ?? [];
  if (!old) return isSame(before, after) ? [] : [{ path, before, after }];
  const names = [...new Set([...old.keys(), ...next.keys()])];
  return names.flatMap((name) => changedPaths(old.get(name), next.get(name), [...path, name]));
}

/** The parts of two documents of one kind, by key or by place. */
function alignedParts(before, after) {
  if (isObject(before) && isObject(after)) {
    return [before, after].map((side) => new Map(Object.entries(side)));
  }
  if (!Array.isArray(before) || !Array.isArray(after)) return null;
  // Leaving out a shared ending keeps one inserted item from showing all later ones as changed.
  const shorter = Math.min(before.length, after.length);
  let shared = 0;
  while (shared < shorter && isSame(before.at(-1 - shared), after.at(-1 - shared))) shared++;
  return [before, after].map((side) => new Map(side.slice(0, side.length - shared).entries()));
}
