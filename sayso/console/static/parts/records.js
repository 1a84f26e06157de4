// What a look-up returned, and the way to the rows that it left out.

import { get, post, runPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { isObject } from "../lib/json.js";
import { count, listed, number, readable } from "../lib/text.js";
import { can } from "../session.js";
import { historyAddress, mention } from "./rows.js";
import { outline, value } from "./values.js";
import { attempt, button, problemBox, table } from "./widgets.js";

const PATIENCE = 15; // seconds to wait for the next page

/** A row's key leads to its history. `source` has the table and its key's columns. */
function cell(record, name, source) {
  if (!Object.hasOwn(record, name)) return null;
  const shown = value(record[name]);
  if (name !== source?.key[0] || !source.key.every((part) => Object.hasOwn(record, part)))
    return shown;
  const row = {
    table: source.table,
    key: Object.fromEntries(source.key.map((part) => [part, record[part]])),
  };
  const href = historyAddress(row);
  return href ? h("a", { href, title: `History of ${mention(row)}` }, shown) : shown;
}

function recordTable(list, source) {
  const columns = [...new Set(list.flatMap(Object.keys))];
  const rows = list.map((record) => columns.map((name) => cell(record, name, source)));
  return table("Records", columns.map(readable), rows, "wide");
}

function size(shown, { more, total }) {
  if (!more) return count(shown, "row");
  return total
    ? `The first ${number(shown)} of ${count(total, "row")}.`
    : `The first ${count(shown, "row")}. There are more.`;
}

/** The next page is a look-up of its own, so policy rules on it and the audit has it. */
async function nextPage(rest, { id, agent, requester }) {
  const request = { actions: rest, follows: id, ...(agent && agent !== requester && { agent }) };
  const run = await get(runPath((await post("v1/runs", request)).id), { wait: PATIENCE });
  if (!run.result?.records) throw new Error(run.error?.message ?? "The rows did not come in time.");
  return run.result;
}

/** `run` is given if the reader asked for these records, and so may ask for more of them. */
export function records(result, run) {
  if (!result.records.length) return h("p.muted", "No rows match.");
  if (!result.records.every(isObject))
    return outline(result.records.length === 1 ? result.records[0] : result.records);
  const [element, problem] = [h("div.stack"), problemBox()];

  function show(list, page) {
    const showMore = attempt(element, problem, async () => {
      const next = await nextPage(page.rest, run);
      show([...list, ...next.records], next);
    });
    return fill(
      element,
      recordTable(list, result.source),
      h(
        "div.row",
        h("span.muted", size(list.length, page)),
        page.shortened?.length > 0 &&
          h("span.muted", `Long values of ${listed(page.shortened.map(readable))} are shortened.`),
        page.rest?.length > 0 && run && can("submit") && button("Show more", showMore, "small"),
      ),
      problem,
    );
  }

  return show(result.records, result);
}
