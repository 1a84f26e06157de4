// Bar charts in inline SVG. Their labels are HTML, so they stay legible at any width.

import { h, svg } from "../lib/dom.js";
import { number } from "../lib/text.js";
import { disclosure, table } from "./widgets.js";

/** The first of 2, 4, 10, 20, 40… that holds `most`, so that its half is a whole number. */
function ceiling(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return [1, 2, 4, 10].map((step) => step * power).find((top) => top >= Math.max(most, 2));
}

/** `series` is [{name, tone}], and `bars` is [{label, values}], stacked in the order of `series`. */
export function barChart({ title, axis, series, bars, format = number }) {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const most = Math.max(0, ...bars.map((bar) => sum(bar.values)));
  const figure = (...children) => h("figure.card", h("figcaption", h("h2", title)), children);
  if (!most) return figure(h("p.no-data", "Nothing in this period"));

  const top = ceiling(most);
  const drawBar = ({ label, values }, place) =>
    svg(
      "g",
      svg(
        "title",
        `${label}: ${series.map(({ name }, n) => `${format(values[n])} ${name}`).join(", ")}`,
      ),
      values.map((value, n) => {
        const y = top - sum(values.slice(0, n + 1));
        return svg(`rect.${series[n].tone}`, { x: place + 0.12, width: 0.76, y, height: value });
      }),
    );
  const rule = (y) => svg("line", { x1: 0, x2: bars.length, y1: y, y2: y });
  const frame = { viewBox: `0 0 ${bars.length} ${top}`, preserveAspectRatio: "none" };
  const labelsEach = bars.length <= 10;
  const marks = labelsEach ? bars : [bars[0], bars[Math.floor(bars.length / 2)], bars.at(-1)];
  const figures = () =>
    table(
      title,
      [axis, ...series.map(({ name }) => name)],
      bars
        .filter((bar) => sum(bar.values))
        .map(({ label, values }) => [label, ...values.map(format)]),
      "wide",
    );
  return figure(
    h(
      "div.plot",
      { role: "img", "aria-label": `${title}: at most ${format(most)}. The figures follow.` },
      h(
        "div.y-axis",
        [top, top / 2, 0].map((value) => h("span", format(value))),
      ),
      svg("svg", frame, [0, top / 2, top].map(rule), bars.map(drawBar)),
      h(
        labelsEach ? "div.x-axis.each" : "div.x-axis",
        marks.map((bar) => h("span", bar.label)),
      ),
    ),
    series.length > 1 &&
      h(
        "div.row",
        series.map(({ name, tone }) => h(`span.legend.${tone}`, name)),
      ),
    disclosure("Figures", figures),
  );
}
