// The operator's page.

import { get } from "../lib/api.js";
import { fill, h, region } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { killSwitch, sourcesTable } from "../parts/kill-switch.js";
import { snapshotCards } from "../parts/snapshot.js";
import { plots, tiles } from "../parts/trends.js";
import { attempt, button, card, empty, heading, problemBox, select } from "../parts/widgets.js";
import { can } from "../session.js";

const PERIODS = [
  ["24h", "Last 24 hours"],
  ["1h", "Last hour"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];

/** It calls into each of the app's sources, so it is taken only on request. */
function inventoryCard(signal) {
  const problem = problemBox();
  const found = h("div", h("p.muted", "What a halt would stop, source by source."));
  const take = attempt(found, problem, async () => {
    const { sources } = await get("v1/inventory", {}, signal);
    fill(found, sourcesTable("Sources", "Live", sources));
  });
  return card("Inventory", found, problem, h("div.row", button("Take inventory", take)));
}

export function fleetPage({ signal }) {
  if (!can("read")) {
    const { element, tools } = killSwitch(() => {});
    const hint = empty(
      "Only the kill switch",
      "The rest of this page needs the scope agents:read.",
    );
    return h("div.page", heading("Fleet", h("div.row", tools)), element, hint);
  }
  const problem = problemBox();
  const period = select(PERIODS, { "aria-label": "Period", onchange: () => refreshNow() });
  const theSwitch = killSwitch(() => refreshNow());
  const [load, history] = [region("div", tiles), region("div.cards", plots)];
  const cards = snapshotCards(theSwitch.halt, () => refreshNow());

  // Each is drawn as it arrives, so that a slow plot never hides a halt.
  const refresh = () =>
    Promise.all([
      get("v1/snapshot", {}, signal).then((snapshot) => {
        theSwitch.show(snapshot.halts);
        cards.show(snapshot);
      }),
      get("v1/fleet", { window: period.value }, signal).then(({ at, runs, workers, ...past }) => {
        load.show({ runs, workers, waits: past.waits });
        history.show(past);
      }),
    ]);

  const refreshNow = poll(signal, 10, refresh, problem.reportLasting);
  const head = heading("Fleet", h("div.row", period, theSwitch.tools));
  return h(
    "div.page",
    head,
    problem,
    theSwitch.element,
    load,
    history,
    cards,
    inventoryCard(signal),
  );
}
