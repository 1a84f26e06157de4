// JSON whose long numbers keep every digit. A rounded 64-bit key would name another row.

import { spelled } from "./text.js";

const SAFE_DIGITS = 15;

export const parse = (text) =>
  JSON.parse(text, (_, value, { source } = {}) =>
    typeof value === "number" && source?.length > SAFE_DIGITS && String(value) !== source
      ? JSON.rawJSON(source)
      : value,
  );

export const isObject = (value) => value?.constructor === Object;

export const pretty = (value) => JSON.stringify(value, null, 2).split("\n").map(spelled).join("\n");

/** Read what a person typed into the field called `name`. */
export function parseField(name, text) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${error.message}`);
  }
}
