// Signing in with a token.

import { h } from "../lib/dom.js";
import { attempt, field, problemBox } from "../parts/widgets.js";
import { signIn } from "../session.js";

export function signInPage(brand, error, onSignedIn) {
  const problem = problemBox();
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  const form = h(
    "form.card.sign-in",
    brand,
    h("h1", "Sign in"),
    field("Token", token),
    problem,
    h("button.primary", "Sign in"),
    h("p.muted", "Make one with ", h("code", "sayso token create"), "."),
  );
  form.onsubmit = attempt(form, problem, async () => {
    await signIn({ token: token.value.trim().replace(/^bearer\s+/i, "") });
    onSignedIn();
  });
  problem.report(error);
  return h("main", form);
}
