// Small pieces that every page uses.

import { fill, h, region } from "../lib/dom.js";
import { inWords } from "../lib/text.js";

export const button = (label, onclick, kind = "plain", properties = {}) =>
  h(`button.${kind}`, { type: "button", onclick, ...properties }, label);

export const badge = (text, tone = "quiet") => h(`span.badge.${tone}`, text);
export const notice = (tone, ...children) => h(`div.notice.${tone}`, children);
export const empty = (title, ...hint) => h("div.empty", h("strong", title), h("p", hint));
export const loading = () => h("p.loading", "Loading…");
export const field = (label, control) => h("label.field", h("span", label), control);
export const tickBox = (label, control) => h("label.tick", control, h("span", label));
export const heading = (title, ...tools) =>
  h("header.heading", h("h1", { tabindex: -1 }, title), tools);
export const card = (title, ...children) =>
  h("section.card", { "aria-label": title }, h("h2", title), children);
export const shortId = (id) => id.slice(-8);
export const runLink = (id, text) =>
  h("a", { href: `#/runs/${encodeURIComponent(id)}` }, text ?? h("code", shortId(id)));

/** Text in which a line break is only a line break. */
export const prose = (text) =>
  h(
    "div.prose",
    text.split(/\r?\n/).map((line) => h("p", line)),
  );

export const select = (options, properties = {}) =>
  h(
    "select",
    properties,
    options.map(([value, label]) => choice(value, label)),
  );

const choice = (value, label) => Object.assign(h("option", label), { value });

/** Details that are drawn only when someone opens them. */
export function disclosure(summary, draw) {
  const body = h("div");
  const ontoggle = () => body.hasChildNodes() || fill(body, draw());
  return h("details", { ontoggle }, h("summary", summary), body);
}

/** Where a failure is told. `report(null)` clears it. */
export function problemBox() {
  const box = region("div.problem", (message) => message && notice("bad", message));
  box.setAttribute("role", "alert");
  box.report = (error) => box.show(inWords(error?.message) ?? null);
  // The shell's banner already speaks of a lost connection, and polling will try again.
  box.reportLasting = (error) => box.report(error?.offline ? null : error);
  return box;
}

/** Wrap a handler so that it runs once at a time, and its failure shows in `problem`. */
export function attempt(element, problem, work) {
  return async (event) => {
    event?.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    problem.report(null);
    try {
      await work();
    } catch (error) {
      problem.report(error);
    } finally {
      element.ariaBusy = "false";
    }
  };
}

/** On a phone each row becomes a block, and `data-label` names its cells. */
export function table(label, headers, rows, kind = "stacking") {
  const cell = (content, place) => h("td", { "data-label": headers[place] }, h("div", content));
  return h(
    "div.scroller",
    { role: "group", "aria-label": label, tabindex: kind === "wide" && 0 },
    h(
      `table.${kind}`,
      h(
        "thead",
        h(
          "tr",
          headers.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        rows.map((row) => h("tr", row.map(cell))),
      ),
    ),
  );
}

export const meter = (label, value, max) => h("progress", { value, max, "aria-label": label });
