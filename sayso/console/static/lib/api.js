// Calls to the server. `link` hears "reached", "lost", "signed-out" and "other-account".

import { randomId } from "./dom.js";
import { parse } from "./json.js";
import { setServerTime } from "./time.js";

const ROOT = new URL("../../", import.meta.url);
const PATIENCE = { GET: 20_000, other: 75_000 }; // milliseconds; a plan may take a minute

export const link = new EventTarget();
const tell = (news) => link.dispatchEvent(new Event(news));

// Tabs share one cookie. Each names whom it shows, and the server refuses it if that has changed.
export let account;
export const actAs = (shown) => (account = shown);

export const runPath = (...parts) => `v1/runs/${parts.map(encodeURIComponent).join("/")}`;

export function address(path, query = {}) {
  const url = new URL(path, ROOT);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
  return url;
}

/** A `passing` failure may not happen the next time. */
const failure = (message, traits) => Object.assign(new Error(message), traits);

export async function call(method, url, { body, key, signal } = {}) {
  const headers = { "Content-Type": "application/json", "X-Agent-Control-Intent": "mutate" };
  const patience = AbortSignal.timeout(PATIENCE[method] ?? PATIENCE.other);
  let response, text;
  try {
    response = await fetch(url, {
      method,
      headers: {
        ...(method !== "GET" && headers),
        ...(key && { "Idempotency-Key": key }),
        ...(account && { "X-Sayso-Account": account }),
      },
      body: JSON.stringify(body),
      signal: signal ? AbortSignal.any([signal, patience]) : patience,
    });
    text = await response.text();
  } catch {
    if (!signal?.aborted) tell("lost");
    const doubt = key ? " It may have got this. Sending it again is safe." : "";
    throw failure(`The server did not answer.${doubt}`, { offline: true, passing: true });
  }
  tell("reached");
  setServerTime(response.headers.get("Date"));
  const { status, ok } = response;
  const data = response.headers.get("Content-Type")?.includes("json") ? parse(text) : null;
  if (ok && (data || status === 204)) return data;
  if (status === 401) tell("signed-out");
  if (status === 412) tell("other-account");
  const passing = ok || status >= 500 || response.headers.has("Retry-After");
  throw failure(data?.detail ?? `The answer (HTTP ${status}) was not Sayso's.`, { passing });
}

export const get = (path, query, signal) => call("GET", address(path, query), { signal });

const unanswered = new Map();

/** A request whose outcome is in doubt keeps its key, so sending it again does it once. */
export async function post(path, body) {
  const request = JSON.stringify([path, body]);
  const key = unanswered.get(request) ?? randomId();
  unanswered.delete(request);
  try {
    return await call("POST", address(path), { body, key });
  } catch (error) {
    if (error.passing) unanswered.set(request, key);
    throw error;
  }
}

/** Server-sent events by kind. A hidden tab lets go: a browser has six connections to a server. */
export function listen(path, signal, handlers) {
  let [source, after] = [];
  function connect() {
    source?.close();
    if (signal.aborted || document.hidden) return;
    source = new EventSource(address(path, { after, account }));
    for (const [kind, handle] of Object.entries(handlers)) {
      source.addEventListener(kind, (event) => {
        after = event.lastEventId || after;
        handle(event.data && parse(event.data));
      });
    }
    // It reconnects by itself, except after an HTTP error such as a restarting server's.
    source.onerror = ({ target }) =>
      target.readyState === EventSource.CLOSED && setTimeout(connect, 5000);
  }
  document.addEventListener("visibilitychange", connect, { signal });
  signal.addEventListener("abort", connect);
  connect();
}
