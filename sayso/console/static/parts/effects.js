// What a run does outside the database, and settling an effect whose outcome is unknown.

import { post, runPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, words } from "../lib/text.js";
import { can } from "../session.js";
import { askReason } from "./dialog.js";
import { outline } from "./values.js";
import { badge, button, card, notice } from "./widgets.js";

const TONES = { done: "good", uncertain: "warn", pending: "info", sending: "info" };
const SETTLEMENTS = {
  done: ["It happened", "It is marked as done, and the effects after it go ahead."],
  retry: ["Send it again", "If it did happen the first time, it will have happened twice."],
  skip: ["Skip it", "It is never sent again, and the effects after it go ahead."],
};

export function effectsCard(runId, effects, onSettled) {
  const choices = (effect) =>
    Object.entries(SETTLEMENTS).map(([outcome, [verb, about]]) => {
      const path = runPath(runId, "effects", effect.id, "settle");
      const act = async (reason) => onSettled(await post(path, { outcome, reason }));
      return button(verb, () =>
        askReason({ title: `Settle: ${words(effect.name)}`, about, verb, act }),
      );
    });
  const line = (effect) =>
    h(
      "li.stack",
      h(
        "div.row",
        badge(words(effect.state), TONES[effect.state]),
        h("b", words(effect.name)),
        effect.attempts > 1 && h("span.muted", count(effect.attempts, "attempt")),
        Object.keys(effect.arguments).length > 0 && outline(effect.arguments),
      ),
      effect.state === "uncertain" && [
        notice("warn", "It may or may not have happened. Later effects wait until it is settled."),
        can("revoke") && h("div.row", choices(effect)),
      ],
    );
  return effects.length > 0 && card("Effects", h("ul.stack", effects.map(line)));
}
