// Halting a tenant or a name, the report of the cleanup, and restoring.

import { post } from "../lib/api.js";
import { announce, fill, h } from "../lib/dom.js";
import { number } from "../lib/text.js";
import { me } from "../session.js";
import { askReason } from "./dialog.js";
import { badge, button, card, field, notice, table, tickBox } from "./widgets.js";

export const haltedName = (agent) =>
  agent ?? (me.tenant === "default" ? "Everything" : `The tenant ${me.tenant}`);

export const sourcesTable = (label, counted, sources) =>
  table(
    label,
    ["Source", counted, "Outcome"],
    sources.map(({ name, count, items, more, error }) => [
      name,
      error ? "–" : number(count),
      error
        ? [badge("Failed", "bad"), " ", error]
        : items.join(", ") + (more ? ", and more" : "") || badge("OK", "good"),
    ]),
  );

function tellSwitched(text) {
  announce(text);
  document.dispatchEvent(new Event("switched"));
}

const cleanupReport = ({ sources }) =>
  card(
    "Cleanup report",
    sources.some((source) => source.error) &&
      notice("bad", "The halt holds, but some cleanup failed. Halt again to retry it."),
    sourcesTable("Cleanup", "Stopped", sources),
  );

/**
 * `agent` is null for the whole tenant. If it is undefined, a name is typed. `report` is filled.
 */
export function halt(agent, report) {
  const typed = h("input", { required: true, autocomplete: "off", autocapitalize: "off" });
  const force = h("input", { type: "checkbox" });
  const isTyped = agent === undefined;
  askReason({
    title: isTyped ? "Halt an agent or a person" : `Halt ${agent ?? "everything"}`,
    about:
      "Nothing more commits. Open runs are cancelled, delegations are revoked, and new requests are refused until someone restores.",
    fields: isTyped && [
      field("Name", typed),
      tickBox("Halt it even if Sayso does not know this name", force),
    ],
    verb: "Halt",
    tone: "danger",
    async act(reason) {
      const target = isTyped ? typed.value.trim() : agent;
      const inventory = await post("v1/halt", {
        agent: target,
        reason,
        ...(force.checked && { force: true }),
      });
      fill(report, cleanupReport(inventory));
      tellSwitched(`${haltedName(target)} is halted.`);
      window.scrollTo(0, 0);
    },
  });
}

/** `agent` is null for the whole tenant. */
export function restoreButton(agent) {
  const name = agent ?? me.tenant;

  function restore() {
    const typed = h("input", { required: true, autocomplete: "off", autocapitalize: "off" });
    askReason({
      title: `Restore ${agent ?? "everything"}`,
      about: "New requests are taken again. Nothing that was cancelled or revoked comes back.",
      fields: field(`Type ${name} to confirm`, typed),
      verb: "Restore",
      async act(reason) {
        if (typed.value.trim() !== name) throw new Error(`To restore, type ${name}.`);
        await post("v1/restore", { agent, reason });
        tellSwitched(`${haltedName(agent)} is restored.`);
      },
    });
  }

  return button("Restore…", restore);
}
