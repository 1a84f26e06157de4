// Signing in: by the company's sign-on where the server offers it, or with a token.

import { h } from "../lib/dom.js";
import { attempt, button, field, problemBox } from "../parts/widgets.js";
import { session, signIn, signOn } from "../session.js";

export function signInPage(brand, error, onSignedIn) {
  const problem = problemBox();
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  const offered = session.offers_sign_on;
  const form = h(
    "form.card.sign-in",
    brand,
    h("h1", "Sign in"),
    problem,
    offered && button("Continue with single sign-on", signOn, "primary"),
    offered && h("p.muted", "Or use a token."),
    field("Token", token),
    h(offered ? "button" : "button.primary", "Sign in"),
    h("p.muted", "Make one with ", h("code", "sayso token create"), "."),
  );
  form.onsubmit = attempt(form, problem, async () => {
    const typed = token.value.trim().replace(/^bearer\s+/i, "");
    if (!typed) throw new Error("Paste a token. It starts with sayso_.");
    await signIn({ token: typed });
    onSignedIn();
  });
  const failure = session.sign_on_failure && new Error(session.sign_on_failure);
  problem.report(error ?? failure);
  return h("main", form);
}
