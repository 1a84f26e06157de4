// Halting a tenant or an agent, the report of the cleanup, and restoring.

import { post } from "../lib/api.js";
import { announce, fill, h, region } from "../lib/dom.js";
import { number } from "../lib/text.js";
import { ago } from "../lib/time.js";
import { can, me } from "../session.js";
import { askReason } from "./dialog.js";
import { badge, button, card, field, notice, table } from "./widgets.js";

const named = (agent) => (agent ? `The agent ${agent}` : `The tenant ${me.tenant}`);

export const sourcesTable = (label, counted, sources) =>
  table(
    label,
    ["Source", counted, "Outcome"],
    sources.map(({ name, count, items, error }) => [
      name,
      error ? "–" : number(count),
      error ? [badge("Failed", "bad"), " ", error] : items.join(", ") || badge("OK", "good"),
    ]),
  );

export function killSwitch(onChange) {
  const report = h("div");
  const halts = region("div.stack", (list) => list.map(banner));

  function settle(inventory, said) {
    halts.show(inventory.halts);
    announce(said);
    onChange();
  }

  function halt(agent) {
    // Someone who may halt but not read has no list of agents to pick from.
    const typed = !agent && !can("read") && h("input");
    askReason({
      title: agent ? `Halt ${agent}` : "Halt everything",
      about:
        "Nothing more commits. Open runs are cancelled, delegations are revoked, and new requests are refused until someone restores.",
      fields: typed && field("Only this agent (optional)", typed),
      verb: "Halt",
      tone: "danger",
      async act(reason) {
        const target = agent ?? (typed?.value?.trim() || null);
        const inventory = await post("v1/halt", { agent: target, reason });
        const failed = inventory.sources.some((source) => source.error);
        fill(
          report,
          card(
            "Cleanup report",
            failed &&
              notice("bad", "The halt holds, but some cleanup failed. Halt again to retry it."),
            sourcesTable("Cleanup", "Stopped", inventory.sources),
          ),
        );
        settle(inventory, `${named(target)} is halted.`);
        window.scrollTo(0, 0);
      },
    });
  }

  /** `agent` is null for the tenant. If it is undefined, the name that is typed decides. */
  function restore(agent) {
    const name = agent ?? me.tenant;
    const typed = h("input", { required: true, autocomplete: "off", autocapitalize: "off" });
    const prompt =
      agent === undefined ? `Type ${name}, or an agent's name` : `Type ${name} to confirm`;
    askReason({
      title: "Restore",
      about: "New requests are taken again. Nothing that was cancelled or revoked comes back.",
      fields: field(prompt, typed),
      verb: "Restore",
      async act(reason) {
        const given = typed.value.trim();
        if (given !== name && agent !== undefined) throw new Error(`To restore, type ${name}.`);
        const target = given === name ? (agent ?? null) : given;
        settle(
          await post("v1/restore", { agent: target, reason }),
          `${named(target)} is restored.`,
        );
        fill(report);
      },
    });
  }

  const banner = ({ agent, by, reason, at }) =>
    notice(
      "bad.split",
      h("p", h("b", `${named(agent)} is halted. `), `${by}, `, ago(at), `: ${reason}`),
      can("restore") && button("Restore…", () => restore(agent)),
    );

  const tools = [
    can("restore") && !can("read") && button("Restore by name…", () => restore()),
    can("revoke") && button("Halt everything…", () => halt(null), "wary"),
  ];
  return { element: h("div.stack", halts, report), tools, halt, show: halts.show };
}
