// Signing in, and the frame around every page.

import { get, link } from "./lib/api.js";
import { fill, h, region } from "./lib/dom.js";
import { shortcuts } from "./lib/keys.js";
import { forgetEverything } from "./memory.js";
import { signInPage } from "./pages/sign-in.js";
import { alertBanner } from "./parts/alerts.js";
import { applyTheme, openHelp } from "./parts/help.js";
import { attempt, button, notice, problemBox } from "./parts/widgets.js";
import { allowedPages, route } from "./router.js";
import { me, resume, session, signIn, signOut } from "./session.js";

const app = document.getElementById("app");
const LINK = "#sign-in=";
const SWITCHED = "sayso.switched";

const brand = () =>
  h("span.brand", h("img", { src: "static/icon.svg", alt: true, width: 22, height: 22 }), "Sayso");

function askForToken(error, onSignedIn) {
  document.title = "Sign in · Sayso";
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(app, signInPage(brand(), error, onSignedIn))
    .querySelector("button.primary[type=button], input")
    .focus();
}

// Pages remember things, and a reload leaves none of them for the next person.
const startAfresh = () => location.reload();

function showConsole() {
  const lifetime = new AbortController();
  const { signal } = lifetime;
  const pages = allowedPages();
  const main = h("main", { tabindex: -1 });
  const links = pages.map(({ name, title }) => h("a", { href: `#/${name}` }, title));
  const nav = h("nav", { "aria-label": "Pages" }, links);
  const problem = problemBox();
  const help = () => openHelp(pages);
  const leave = attempt(nav, problem, () => signOut().then(forgetEverything).then(startAfresh));
  const account = h(
    "div.account",
    h("span", h("b", me.name), me.tenant !== "default" && h("span.muted", ` · ${me.tenant}`)),
    button("Help", help, "bare", { "aria-keyshortcuts": "?" }),
    // A sign-on that the host application gave is the host's to end.
    session.can_sign_out && button("Sign out", leave, "bare"),
  );
  const offline = region("div.offline", (isLost) =>
    isLost ? notice("warn", h("b", "Offline. "), "This page may be out of date.") : null,
  );
  offline.setAttribute("role", "status");
  const skip = button("Skip to the page", () => main.focus(), "skip");
  fill(
    app,
    h("header.top", skip, brand(), nav, account),
    offline,
    alertBanner(signal),
    problem,
    main,
  );

  if (sessionStorage.getItem(SWITCHED)) {
    sessionStorage.removeItem(SWITCHED);
    problem.show(`Another tab signed in as ${me.name}. This tab was reloaded, and did nothing.`);
  }

  function onOtherAccount() {
    sessionStorage.setItem(SWITCHED, "yes");
    startAfresh();
  }

  function onSignedOut() {
    lifetime.abort();
    askForToken(new Error("Your session has ended. Sign in again."), startAfresh);
  }

  link.addEventListener("lost", () => offline.show(true), { signal });
  window.addEventListener("offline", () => offline.show(true), { signal });
  window.addEventListener("online", () => offline.show(false), { signal });
  link.addEventListener("reached", () => offline.show(false), { signal });
  link.addEventListener("signed-out", onSignedOut, { signal });
  link.addEventListener("other-account", onOtherAccount, { signal });
  // A tab that comes back to the front learns at once if the account has changed.
  window.addEventListener("focus", () => get("v1/me").catch(() => {}), { signal });
  window.addEventListener("hashchange", () => problem.report(null), { signal });
  const jumps = pages.map(({ key, name }) => [`g ${key}`, () => (location.hash = `#/${name}`)]);
  shortcuts(signal, { "?": help, ...Object.fromEntries(jumps) });
  route(main, nav, signal);
}

async function start() {
  const secret = location.hash.startsWith(LINK) && location.hash.slice(LINK.length);
  if (secret) history.replaceState(null, "", location.pathname);
  let error;
  const remember = (failure) => (error ??= failure);
  if (secret) await signIn({ link: secret }).catch(remember);
  if (!me) await resume().catch(remember);
  if (me) showConsole();
  else askForToken(error, showConsole);
}

// Pasting a link into an open tab changes only the fragment.
window.addEventListener("hashchange", (event) => {
  if (!location.hash.startsWith(LINK)) return;
  event.stopImmediatePropagation();
  startAfresh();
});
applyTheme();
start();
