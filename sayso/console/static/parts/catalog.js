// What the caller can ask for.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { field, select } from "./widgets.js";

let actions;

/** The catalog's actions, loaded once. They only help to fill in forms, so a failure gives none. */
export async function loadActions() {
  actions ??= await get("v1/catalog").then(
    (catalog) => catalog.actions,
    () => undefined,
  );
  return actions ?? [];
}

/** Loads the catalog, and offers a choice of agent if there is one to make. */
export function agentPicker(signal, problem, onActions = () => {}) {
  const element = h("div");
  const picker = { element, agent: undefined };

  async function load() {
    const { actions: offered, agents } = await get("v1/catalog", { agent: picker.agent }, signal);
    onActions(offered, picker.agent);
    if (!agents.length || element.hasChildNodes()) return;
    const onchange = (event) => {
      picker.agent = event.target.value || undefined;
      load().catch(problem.report);
    };
    const options = [["", "Default"], ...agents.map((name) => [name, name])];
    fill(element, field("Agent", select(options, { onchange })));
  }

  load().catch(problem.reportLasting);
  return picker;
}
