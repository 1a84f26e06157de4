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
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const scopeList = (scopes = []) =>
  scopes
    .map((scope) => scope.replace("agents:", ""))
    .sort()
    .join(", ");
