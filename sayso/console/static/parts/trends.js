// The fleet's present load and recent history.

import { h } from "../lib/dom.js";
import { number } from "../lib/text.js";
import { duration } from "../lib/time.js";
import { barChart } from "./plots.js";

const ENDINGS = { executed: "good", answered: "info", cancelled: "quiet", failed: "bad" };
const DAY = { month: "short", day: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };

export function tiles({ runs, waits, workers, failed }) {
  const tile = (name, figure) => h("div.card", h("dt", name), h("dd", figure));
  const wait = (seconds) => (seconds == null ? "–" : duration(seconds));
  return h(
    "dl.tiles",
    tile("Waiting", number(runs.parked)),
    tile("In progress", number(runs.queued + runs.approved)),
    tile(
      "Failed in this period",
      failed ? h("a.soon", { href: "#/runs?state=failed" }, number(failed)) : "0",
    ),
    tile("Median wait", wait(waits.p50)),
    tile("95th percentile wait", wait(waits.p95)),
    tile(
      "Workers",
      workers
        ? h(
            "small",
            Object.entries(workers).map(([queue, n]) =>
              h("span", { class: !n && "soon" }, `${n} ${queue}`),
            ),
          )
        : h("small.soon", "Redis is down"),
    ),
  );
}

export function plots({ points, step, waits, partial }) {
  const style = step >= 86_400 ? DAY : step * points.length > 7200 ? { ...DAY, ...CLOCK } : CLOCK;
  const label = (at) => new Date(at).toLocaleString(undefined, style).replace(/\s/g, " ");
  const names = Object.keys(ENDINGS);
  return [
    barChart({
      title: `How runs ended${partial ? " (the oldest are left out)" : ""}`,
      axis: "Began",
      series: names.map((name) => ({ name, tone: ENDINGS[name] })),
      bars: points.map((point) => ({
        label: label(point.at),
        values: names.map((name) => point[name]),
      })),
    }),
    barChart({
      title: "How long reviews waited",
      axis: "Wait",
      series: [{ name: "reviews", tone: "info" }],
      bars: waits.histogram.map(({ up_to, count }) => ({
        label: up_to == null ? "longer" : `≤${duration(up_to).replace(/ (.).*/, "$1")}`,
        values: [count],
      })),
    }),
  ];
}
