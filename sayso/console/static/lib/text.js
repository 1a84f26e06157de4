// Other people's text. What is invisible, or would steer the display, is spelled out.

const UNSEEN = /((?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/gu;
const SHORT = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

const escaped = (char) =>
  SHORT[char] ??
  char
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");

/** For attributes and form fields, which cannot hold elements. The escapes are JSON's. */
export const spelled = (text) => text.replace(UNSEEN, escaped);

/** Text nodes, with a marked escape in place of each unseen character. */
export function inert(text) {
  const nodes = document.createDocumentFragment();
  text.split(UNSEEN).forEach((part, place) => {
    if (place % 2 === 0) return part && nodes.append(part);
    const mark = document.createElement("span");
    mark.className = "escape";
    mark.textContent = escaped(part);
    nodes.append(mark);
    if (part === "\n") nodes.append(document.createElement("br"));
  });
  return nodes;
}

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 4 });
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;

/**
 * A name from the schema or the code, as a person would say it: "SupportRepId" is "support rep
 * id".
 */
export const readable = (name) =>
  name
    .replace(/([\p{Ll}\d])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})/gu, "$1$3 $2$4")
    .replaceAll("_", " ")
    .trim()
    .toLowerCase() || name;

/** The same, at the start of a sentence or on a label. */
export const words = (name) => readable(name).replace(/^./u, (first) => first.toUpperCase());

const OPENING_ACTION = /^([\p{L}\d]+_[\p{L}\d_]+)(?:: (?:set|values)\.([\p{L}\d_]+):|(?=: | would ))/u;

/** An error opens with exact names for a model or a program, as in "update_invoice: set.total:". */
export const inWords = (message) =>
  message?.replace(OPENING_ACTION, (_, action, column) =>
    column ? `${words(action)}: ${readable(column)}` : words(action),
  );

export const listed = (items) => new Intl.ListFormat("en").format(items);
export const shortened = (text, most) =>
  text.length > most ? `${text.slice(0, most - 1)}…` : text;
export const scopeList = (scopes = []) =>
  scopes
    .map((scope) => scope.replace("agents:", ""))
    .sort()
    .join(", ");
