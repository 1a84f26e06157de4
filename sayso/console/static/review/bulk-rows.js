// Searching, paging through and downloading all the rows of a paged review or receipt.

import { account, address, get, runPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/text.js";
import { mention } from "../parts/rows.js";
import { attempt, button, problemBox, select } from "../parts/widgets.js";
import { drawChange } from "./change.js";

const PAGE = 50;

export function bulkRow(change, group, choice, below) {
  const box = choice?.rowBox(change.id, group, `Include ${change.op} ${mention(change)}`);
  return h("li.change", drawChange(change, { box }), below);
}

/** Nothing is fetched until the reader asks. `generation` is 0 for a receipt. */
export function rowBrowser({ runId, generation }, groups, choice) {
  const [list, status, problem] = [h("ul.changes"), h("div.row", { role: "status" }), problemBox()];
  const words = h("input", { type: "search", "aria-label": "Search the rows", maxlength: 200 });
  words.placeholder = "A key, name or value";
  const options = groups.map((each) => [each.id, `${each.id}: ${count(each.count, "row")}`]);
  const group = select([["", "All groups"], ...options], { "aria-label": "Group" });
  // The first cursor names this review, so the rows of a later one are never shown under it.
  const search = () => ({
    of: generation ? "review" : "receipt",
    q: words.value.trim() || undefined,
    group: group.value || undefined,
    after: `${generation}-0`,
  });
  const aim = () => (download.href = address(runPath(runId, "changes.csv"), { ...search(), account }));
  const download = h("a.button", { download: true, onclick: aim, onpointerdown: aim }, "Download CSV");
  aim();

  async function load(query) {
    const page = await get(runPath(runId, "changes"), { ...query, limit: PAGE });
    list.append(...page.changes.map((change, at) => bulkRow(change, page.groups[at], choice)));
    choice?.drawBoxes();
    const more = attempt(element, problem, () => load({ ...query, after: page.next }));
    fill(
      status,
      h("span.muted", `${list.children.length} of ${count(page.total, "row")}`),
      page.next && button("Show more", more, "small"),
    );
  }

  const form = h("form.row", words, group, h("button", { type: "submit" }, "Show rows"), download);
  const title = h("header", h("div", h("h3", "All rows")));
  const element = h("section.action.all-rows", title, form, list, status, problem);
  const show = attempt(element, problem, () => (fill(list), load(search())));
  form.addEventListener("submit", (event) => (event.preventDefault(), show()));
  group.addEventListener("change", () => show());
  return element;
}
