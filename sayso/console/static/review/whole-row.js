// The rest of a row that a review updates, fetched when someone asks for it.

import { get, runPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { mention } from "../parts/rows.js";
import { pairs } from "../parts/values.js";
import { attempt, button, problemBox } from "../parts/widgets.js";

/** For `diff`. A create or a delete already shows its whole row. */
export function wholeRowExtras(runId, change) {
  if (change.op !== "update" || !Object.keys(change.key).length) return {};
  const [values, problem] = [h("div"), problemBox()];
  const below = h("div.whole-row", { hidden: true }, values, problem);

  const load = attempt(below, problem, async () => {
    const row = await get(runPath(runId, "changes", change.id, "row"));
    fill(values, h("p.muted", "The row as it is now"), pairs(row.values));
  });

  function toggle() {
    below.hidden = !below.hidden;
    tools.ariaExpanded = String(!below.hidden);
    if (!below.hidden) load();
  }

  const tools = button("Whole row", toggle, "aside", {
    "aria-expanded": "false",
    "aria-label": `Whole row of ${mention(change)}`,
  });
  return { tools, below };
}
