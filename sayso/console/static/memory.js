// What this tab remembers for the person who is signed in. It outlasts a reload, and not the tab.

import { me } from "./session.js";

const inPage = new Map(); // A browser may refuse storage. Then things last until the next reload.
const slot = (name) => JSON.stringify(["sayso", location.pathname, me.tenant, me.name, name]);

export function recall(name) {
  try {
    return inPage.get(slot(name)) ?? JSON.parse(sessionStorage.getItem(slot(name)));
  } catch {
    return null;
  }
}

export function remember(name, value) {
  inPage.set(slot(name), value);
  try {
    sessionStorage.setItem(slot(name), JSON.stringify(value));
  } catch {}
}

export function forgetEverything() {
  try {
    for (const name of Object.keys(sessionStorage)) {
      if (name.startsWith('["sayso",')) sessionStorage.removeItem(name);
    }
  } catch {}
}
