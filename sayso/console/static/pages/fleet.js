// The operator's page.

import { get } from "../lib/api.js";
import { fill, h, region } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { halt, sourcesTable } from "../parts/kill-switch.js";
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

const haltButtons = (report) =>
  can("revoke") && [
    button("Halt a name…", () => halt(undefined, report), "wary"),
    button("Halt everything…", () => halt(null, report), "wary"),
  ];

export function fleetPage({ signal }) {
  const report = h("div");
  if (!can("read")) {
    const hint = empty(
      "Only the kill switch",
      "The rest of this page needs the scope agents:read.",
    );
    return h("div.page", heading("Fleet", h("div.row", haltButtons(report))), report, hint);
  }
  const problem = problemBox();
  const period = select(PERIODS, { "aria-label": "Period", onchange: () => refreshNow() });
  const [load, history] = [region("div", tiles), region("div.cards", plots)];
  const cards = snapshotCards(
    signal,
    (agent) => halt(agent, report),
    () => refreshNow(),
  );

  async function refresh() {
    const [snapshot, { at, runs, workers, ...past }] = await Promise.all([
      get("v1/snapshot", {}, signal),
      get("v1/fleet", { window: period.value }, signal),
    ]);
    const failed = past.points.reduce((sum, point) => sum + point.failed, 0);
    load.show({ runs, workers, waits: past.waits, failed });
    history.show(past);
    await cards.show(snapshot, workers);
  }

  const refreshNow = poll(signal, 10, refresh, problem.reportLasting);
  document.addEventListener("switched", refreshNow, { signal });
  const head = heading("Fleet", h("div.row", period, haltButtons(report)));
  return h("div.page", head, problem, report, load, history, cards, inventoryCard(signal));
}
