// Single-key shortcuts.

import { preference } from "./preferences.js";

const TYPING = "textarea, select, input:not([type=checkbox])";
let afterG = false;

// "/" goes to the page's search. A page that can hide its search shows it on "reveal".
document.addEventListener("shortcut", (event) => {
  const search = event.detail === "/" && document.querySelector("main input[type=search]");
  if (!search) return;
  event.preventDefault();
  search.dispatchEvent(new Event("reveal", { bubbles: true }));
  search.focus();
  search.select();
});

// "g" and the key after it make one shortcut, so that "g a" never approves.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.key === "Shift") return;
  if (event.target.closest(TYPING) || document.querySelector("dialog[open]")) return;
  if (preference("shortcuts") === "off") return;
  const keys = afterG ? `g ${event.key}` : event.key;
  afterG = keys === "g";
  const shortcut = new CustomEvent("shortcut", { detail: keys, cancelable: true });
  if (event.repeat && !["j", "k"].includes(keys)) return;
  if (!document.dispatchEvent(shortcut)) event.preventDefault();
});

export function shortcuts(signal, handlers) {
  const handle = (event) => {
    if (!Object.hasOwn(handlers, event.detail)) return;
    event.preventDefault();
    handlers[event.detail]();
  };
  document.addEventListener("shortcut", handle, { signal });
}

/** Enter submits a text area's form, and Shift+Enter starts a new line. */
export function submitOnEnter(event) {
  if (event.defaultPrevented) return;
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}
