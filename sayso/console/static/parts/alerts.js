// The banner on every page while requests cannot go through: a halt, or no worker.

import { get } from "../lib/api.js";
import { h, region } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { listed } from "../lib/text.js";
import { ago } from "../lib/time.js";
import { can } from "../session.js";
import { haltedName, restoreButton } from "./kill-switch.js";
import { notice } from "./widgets.js";

const STAGES = {
  propose: "read requests in plain words",
  resolve: "check requests",
  execute: "commit what is approved",
};

const haltNotice = ({ agent, by, reason, at }) =>
  notice(
    "bad.split",
    h("p", h("b", `${haltedName(agent)} is halted. `), `Halted by ${by}, `, ago(at), `: ${reason}`),
    can("restore") && restoreButton(agent),
  );

function workerNotice({ unstaffed, redis_down }) {
  const nothingLost = "Requests wait, and nothing is lost.";
  if (redis_down) return notice("bad", h("b", "Redis cannot be reached. "), nothingLost);
  if (!unstaffed.length) return null;
  const some = unstaffed.length < Object.keys(STAGES).length;
  const duty = some ? ` to ${listed(unstaffed.map((stage) => STAGES[stage]))}` : "";
  return notice(
    "bad",
    h("b", `No worker is running${duty}. `),
    `${nothingLost} An administrator can start one.`,
  );
}

/**
 * The event "switched" on the document, which follows a halt or a restore, refreshes it at once.
 */
export function alertBanner(signal) {
  const element = region("aside.alerts", (alerts) => [
    alerts.halts.map(haltNotice),
    workerNotice(alerts),
  ]);
  element.ariaLabel = "Alerts";
  element.ariaLive = "polite";
  const refresh = async () => element.show(await get("v1/alerts", {}, signal));
  const refreshNow = poll(signal, 5, refresh, () => {});
  document.addEventListener("switched", refreshNow, { signal });
  return element;
}
