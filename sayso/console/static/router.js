// Which page the address names, among those that the caller's scopes allow.

import { fill, randomId } from "./lib/dom.js";
import { askPage } from "./pages/ask.js";
import { auditPage } from "./pages/audit.js";
import { fleetPage } from "./pages/fleet.js";
import { historyPage } from "./pages/history.js";
import { inboxPage } from "./pages/inbox.js";
import { playgroundPage } from "./pages/playground.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { empty } from "./parts/widgets.js";
import { can } from "./session.js";

const runs = (route) => (route.id ? runPage(route) : runsPage(route));
const audit = (route) => (route.id === "row" ? historyPage(route) : auditPage(route));

const PAGES = [
  { name: "inbox", title: "Inbox", key: "i", draw: inboxPage, scopes: ["approve"] },
  { name: "ask", title: "Ask", key: "s", draw: askPage, scopes: ["submit"] },
  { name: "runs", title: "Runs", key: "r", draw: runs },
  { name: "audit", title: "Audit", key: "u", draw: audit, scopes: ["read", "approve", "audit"] },
  { name: "playground", title: "Playground", key: "p", draw: playgroundPage, scopes: ["simulate"] },
  {
    name: "fleet",
    title: "Fleet",
    key: "f",
    draw: fleetPage,
    scopes: ["read", "revoke", "restore"],
  },
];

export const allowedPages = () => PAGES.filter(({ scopes }) => !scopes || scopes.some(can));

function unavailable(name) {
  const scopes = PAGES.find((page) => page.name === name)?.scopes;
  return scopes
    ? empty(
        "Not for this account",
        `This page needs the scope agents:${scopes.join(" or agents:")}.`,
      )
    : empty("No such page", "Check the address, or pick a page from the menu.");
}

/** Keep `main` showing the page in the address, until `lifetime` aborts. */
export function route(main, nav, lifetime) {
  let current;

  function show(event) {
    const [, path, search] = location.hash.match(/^#?\/?([^?]*)(.*)/);
    const [named, id] = path.split("/");
    const name = named || allowedPages()[0].name;
    const query = new URLSearchParams(search);
    if (current?.name === name && current.element.navigate) {
      return current.element.navigate(id, query, placeHere());
    }

    current?.visit.abort();
    const visit = new AbortController();
    const page = allowedPages().find((each) => each.name === name);
    const signal = AbortSignal.any([visit.signal, lifetime]);
    document.title = `${page?.title ?? "Not available"} · Sayso`;
    const element = page?.draw({ signal, id, query, place: placeHere() }) ?? unavailable(name);
    current = { name, visit, element };
    fill(main, element);
    for (const link of nav.children) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    window.scrollTo(0, 0);
    if (event) (main.querySelector(".composer textarea") ?? main.querySelector("h1"))?.focus();
  }

  history.scrollRestoration = "manual"; // A list scrolls back itself, once its items have loaded.
  window.addEventListener("hashchange", show, { signal: lifetime });
  window.addEventListener("hashchange", closeDialogs, { signal: lifetime });
  show();
}

const places = new Map();

/** An object for this entry of the browser's history, in which a page notes how far it was read. */
function placeHere() {
  if (!places.has(history.state)) {
    history.replaceState(randomId(), "");
    places.set(history.state, {});
  }
  return places.get(history.state);
}

// A dialog belongs to the page that opened it.
function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
