// The operator's snapshot, one card to a part.

import { post } from "../lib/api.js";
import { h, region } from "../lib/dom.js";
import { number, scopeList, words } from "../lib/text.js";
import { ago, duration, left } from "../lib/time.js";
import { can } from "../session.js";
import { askReason } from "./dialog.js";
import { gather } from "./paging.js";
import { badge, button, card, meter, runLink, table } from "./widgets.js";

const MORE = 100;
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

// A part that the snapshot has cut goes on through its `list`: a path, and the name of its items.
const parts = (halt, onChange) => ({
  agents: {
    headers: ["Agent", "Status", "Working", "Parked", "Switch"],
    nothing: "No agent is defined or at work.",
    list: ["v1/snapshot", "agents"],
    row: ({ name, status, working, parked }, isStaffed) => [
      name,
      status === "working" && !isStaffed
        ? badge("No worker", "bad")
        : badge(words(status), STATUS_TONES[status]),
      number(working),
      number(parked),
      can("revoke") && button("Halt…", () => halt(name), "small", { "aria-label": `Halt ${name}` }),
    ],
  },
  pending: {
    title: "Pending approvals",
    headers: ["Actions", "Requester", "Approvals", "Expires"],
    nothing: "No review is waiting.",
    rest: "#/runs?state=parked",
    row: ({ id, actions, requester, approvals, quorum, expires_at }) => [
      runLink(id, actions.map(words).join(", ")),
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
    list: ["v1/delegations", "delegations"],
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
    list: ["v1/snapshot", "reputation"],
    row: ({ agent, action, score, confidence }) => [
      agent,
      words(action),
      share("Score", score),
      `${Math.round(confidence * 100)}%`,
    ],
  },
  memory: {
    headers: ["Requester", "Conversation", "Runs", "Characters", "Updated"],
    nothing: "No conversation is remembered.",
    list: ["v1/snapshot", "memory"],
    row: ({ requester, conversation, runs, size, updated_at }) => [
      requester,
      conversation,
      number(runs),
      number(size),
      ago(updated_at),
    ],
  },
});

function partCard(name, part, signal, onChange) {
  const title = part.title ?? words(name);
  let [shown, wanted] = [0, 0];

  function showMore() {
    wanted = shown + MORE;
    onChange();
  }

  const rest = (count) =>
    h(
      "div.row",
      h("span.muted", `The first ${count} are shown.`),
      part.list && button("Show more", showMore, "small"),
      part.rest && h("a", { href: part.rest }, "Show all"),
    );
  const element = region("div", ([items, isCut, isStaffed]) =>
    card(
      title,
      items.length
        ? table(
            title,
            part.headers,
            items.map((item) => part.row(item, isStaffed)),
          )
        : h("p.muted", part.nothing),
      isCut && rest(items.length),
    ),
  );

  async function show(snapshot, isStaffed) {
    const { items, next } = wanted
      ? await gather(...part.list, {}, wanted, signal)
      : { items: snapshot[name], next: snapshot.partial.includes(name) };
    shown = items.length;
    element.show([items, Boolean(next) && shown >= wanted, isStaffed]);
  }

  return { element, show };
}

export function snapshotCards(signal, halt, onChange) {
  const cards = Object.entries(parts(halt, onChange)).map(([name, part]) =>
    partCard(name, part, signal, onChange),
  );
  const element = h(
    "div.cards",
    cards.map((each) => each.element),
  );
  element.show = (snapshot, workers) => {
    const isStaffed = Object.values(workers ?? {}).some(Boolean);
    return Promise.all(cards.map((each) => each.show(snapshot, isStaffed)));
  };
  return element;
}
