// The only way that the console makes elements. A string is always text, never markup.

import { isObject } from "./json.js";
import { inert, spelled } from "./text.js";

const present = (child) => child != null && child !== false && child !== "";

function build(element, classes, children) {
  if (classes.length) element.classList.add(...classes);
  const properties = isObject(children[0]) ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (present(value)) element.setAttribute(name, spelled(String(value)));
  }
  return fill(element, children);
}

/** h("p.note", {title: "…"}, "text", [more, children]) */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, children);
}

export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

export function fill(element, ...children) {
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(present)) {
    nodes.append(child instanceof Node ? child : inert(String(child)));
  }
  element.replaceChildren(nodes);
  return element;
}

/** An element that is redrawn only when its data changes, which keeps focus and selected text. */
export function region(selector, draw) {
  const element = h(selector);
  let drawn;
  element.show = (data) => {
    const next = JSON.stringify(data);
    if (next !== drawn) fill(element, draw(data));
    drawn = next;
    return element;
  };
  return element;
}

/** Put `items` into `list` in order, without moving those that are in place already. */
export function arrange(list, items) {
  const kept = new Set(items);
  for (const child of [...list.children]) if (!kept.has(child)) child.remove();
  items.forEach((item, place) => {
    if (list.children[place] !== item) list.insertBefore(item, list.children[place] ?? null);
  });
}

/** Say something to a screen reader. */
export function announce(text) {
  const line = h("p", text);
  document.getElementById("announcer").append(line);
  setTimeout(() => line.remove(), 10_000);
}

// randomUUID is missing on plain HTTP.
export const randomId = () =>
  crypto.getRandomValues(new BigUint64Array(2)).reduce((id, n) => id + n.toString(36), "");
