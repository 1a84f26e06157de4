// One row's history: each change that was committed to it, who asked, and who approved.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { isObject, parse } from "../lib/json.js";
import { count, listed, readable } from "../lib/text.js";
import { moment } from "../lib/time.js";
import { eraseButton } from "../parts/erase.js";
import { exportLinks } from "../parts/export.js";
import { searchResults } from "../parts/paging.js";
import { mention } from "../parts/rows.js";
import { badge, empty, heading, notice, runLink } from "../parts/widgets.js";
import { drawChange } from "../review/change.js";
import { editNotices } from "../review/revision.js";
import { can } from "../session.js";

/** An address holds a key as JSON or as it was typed. */
function readKey(text) {
  try {
    return isObject(parse(text)) ? parse(text) : text;
  } catch {
    return text;
  }
}

function entry({ kind, at, actor, run_id, detail }) {
  const { requester, intent, reason, receipt } = detail;
  if (kind === "erased") {
    return h(
      "li.event",
      h("p", badge("Erased", "bad"), " ", h("b", actor), `: ${reason} `, moment(at)),
    );
  }
  const { approvers = [], changes = [], edits } = receipt ?? {};
  return h(
    "li.event",
    h("div.heading", h("h2", runLink(run_id, intent || "A batch of actions")), moment(at)),
    h(
      "p.muted",
      ["Asked by ", h("b", h("bdi", requester)), ". "],
      approvers.length ? ["Approved by ", h("b", listed(approvers)), "."] : "Allowed by policy.",
      reason && ` Reason: ${reason}`,
    ),
    editNotices({ edits }),
    changes.map((change) => h("div.change", drawChange(change, { hasHistory: false }))),
  );
}

export function historyPage({ signal, query, place }) {
  const row = { table: query.get("table") ?? "", key: query.get("key") ?? "" };
  if (!row.table || !row.key)
    return empty("Which row?", "Give a table and a key on the Audit page.");
  const name = mention({ table: row.table, key: readKey(row.key) });
  const [waiting, results] = [h("div"), searchResults(signal, place)];

  async function findWaiting() {
    const search = { ...row, state: "parked" };
    const { total } = await get("v1/runs", { ...search, limit: 1 }, signal);
    const link = h(
      "a",
      { href: `#/runs?${new URLSearchParams(search)}` },
      count(total ?? 0, "waiting review"),
    );
    fill(waiting, total > 0 && notice("warn", link, " would change this row."));
  }

  function load() {
    findWaiting().catch(() => {}); // The list below reports whatever is wrong with the search.
    results.show({
      path: "v1/audit",
      name: "entries",
      query: row,
      draw: entry,
      nothing: empty("No changes", `Sayso has not changed this row of ${readable(row.table)}.`),
    });
  }

  load();
  const tools = h(
    "div.row",
    exportLinks(() => row, ["values"]),
    can("erase") && eraseButton(row, name, load),
  );
  return h(
    "div.page",
    heading(`History of ${name}`, tools),
    h(
      "p.muted",
      "The newest change is first. What your app or anyone else changed directly is not here.",
    ),
    waiting,
    results,
  );
}
