// Times, by the server's clock, since that is the one by which reviews expire.

import { h } from "./dom.js";

const SOON = 120; // seconds
let skew = 0;

export function setServerTime(header) {
  const offset = Date.parse(header) - Date.now();
  skew = Math.abs(offset) > 3000 ? offset : 0; // the header counts whole seconds
}

export const secondsUntil = (at) => (Date.parse(at) - Date.now() - skew) / 1000;

export function duration(seconds) {
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 3570) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172_800) return `${Number((seconds / 3600).toFixed(seconds < 36_000 ? 1 : 0))} h`;
  return `${Math.round(seconds / 86_400)} d`;
}

const WORDING = {
  left: (seconds) => (seconds > 0 ? `${duration(Math.ceil(seconds))} left` : "expired"),
  ago: (seconds) => (seconds > -60 ? "just now" : `${duration(-seconds)} ago`),
};

function tick(element) {
  const seconds = secondsUntil(element.dateTime);
  const text = WORDING[element.dataset.tick](seconds);
  if (element.textContent !== text) element.textContent = text;
  element.classList.toggle("soon", element.dataset.tick === "left" && seconds < SOON);
  return element;
}

setInterval(() => document.querySelectorAll("time[data-tick]").forEach(tick), 1000);

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const ticking = (kind) => (at) =>
  tick(h("time", { datetime: at, "data-tick": kind, title: new Date(at).toISOString() }));

export const left = ticking("left");
export const ago = ticking("ago");
export const moment = (at) =>
  h("time", { datetime: at }, exact.format(new Date(at)).replace(/\s/g, " "));
