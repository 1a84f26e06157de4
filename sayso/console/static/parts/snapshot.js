// The operator's snapshot, one card to a part.

import { post } from "../lib/api.js";
import { h, region } from "../lib/dom.js";
import { number, scopeList, words } from "../lib/text.js";
import { ago, duration, left } from "../lib/time.js";
import { can } from "../session.js";
import { askReason } from "./dialog.js";
import { badge, button, card, meter, runLink, table } from "./widgets.js";

const STATUS_TONES = { halted: "bad", over_budget: "bad", working: "info", waiting: "warn" };
const share = (label, part) => h("span.row", meter(label, part, 1), `${Math.round(part * 100)}%`);

function allowances({ limits, used }) {
  return Object.entries(limits).map(([name, limit]) => {
    const spent = used[name] ?? 0;
    return h("div.row", meter(name, spent, limit), `${number(spent)} of ${number(limit)} ${name}`);
  });
}

function revokeButton({ id, name }, onChange) {
  async function act(reason) {
    await post(`v1/delegations/${encodeURIComponent(id)}/revoke`, { reason });
    onChange();
  }
  const about = "Its own grants are revoked too, and nothing that they asked for commits.";
  const ask = () =>
    askReason({ title: `Revoke ${name}`, about, verb: "Revoke", tone: "danger", act });
  return button("Revoke…", ask, "small", { "aria-label": `Revoke ${name}` });
}

const parts = (halt, onChange) => ({
  agents: {
    headers: ["Agent", "Status", "Working", "Parked", "Switch"],
    nothing: "No agent is defined or at work.",
    row: ({ name, status, working, parked }) => [
      name,
      badge(words(status), STATUS_TONES[status]),
      number(working),
      number(parked),
      can("revoke") && button("Halt…", () => halt(name), "small", { "aria-label": `Halt ${name}` }),
    ],
  },
  pending: {
    title: "Pending approvals",
    headers: ["Actions", "Requester", "Approvals", "Expires"],
    nothing: "No review is waiting.",
    row: ({ id, actions, requester, approvals, quorum, expires_at }) => [
      runLink(id, actions.join(", ")),
      requester,
      `${approvals} of ${quorum}`,
      left(expires_at),
    ],
  },
  budgets: {
    headers: ["For", "Used", "Window"],
    nothing: "No budget is set.",
    row: (budget) => [
      [budget.agent ?? "The tenant", " ", budget.exhausted && badge("Spent", "bad")],
      allowances(budget),
      [duration(budget.window), h("p.muted", left(budget.resets_at))],
    ],
  },
  delegations: {
    headers: ["Holder", "Scopes", "Expires", "Grant"],
    nothing: "Nothing is delegated.",
    row: (grant) => [
      grant.name,
      [scopeList(grant.scopes), grant.actions && h("p.muted", `only ${grant.actions.join(", ")}`)],
      grant.expires_at ? left(grant.expires_at) : "never",
      can("revoke") && revokeButton(grant, onChange),
    ],
  },
  reputation: {
    headers: ["Agent", "Action", "Score", "Confidence"],
    nothing: "It builds up as people answer agents' requests.",
    row: ({ agent, action, score, confidence }) => [
      agent,
      action,
      share("Score", score),
      `${Math.round(confidence * 100)}%`,
    ],
  },
  memory: {
    headers: ["Requester", "Conversation", "Runs", "Characters", "Updated"],
    nothing: "No conversation is remembered.",
    row: ({ requester, conversation, runs, size, updated_at }) => [
      requester,
      conversation,
      number(runs),
      number(size),
      ago(updated_at),
    ],
  },
});

export function snapshotCards(halt, onChange) {
  const cards = Object.entries(parts(halt, onChange)).map(([name, part]) => {
    const title = part.title ?? words(name);
    const draw = ([items, isCut]) =>
      card(
        title,
        items.length ? table(title, part.headers, items.map(part.row)) : h("p.muted", part.nothing),
        isCut && h("p.muted", `Only the first ${items.length} are shown.`),
      );
    return [name, region("div", draw)];
  });
  const element = h(
    "div.cards",
    cards.map(([, each]) => each),
  );
  element.show = (snapshot) => {
    for (const [name, each] of cards) each.show([snapshot[name], snapshot.partial.includes(name)]);
  };
  return element;
}
