// Lists that come a page at a time.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { attempt, button, loading, problemBox } from "./widgets.js";

const MOST_CALLS = 10;

/** Up to `wanted` items. A page can be short, even empty, while more follows. */
export async function gather(path, name, query, wanted, signal) {
  const items = [];
  let next = query.after;
  for (let calls = 0; calls < MOST_CALLS && items.length < wanted; calls++) {
    const limit = Math.min(wanted - items.length, 200);
    const page = await get(path, { ...query, after: next, limit }, signal);
    items.push(...page[name]);
    if (!(next = page.next)) break;
  }
  return { items, next };
}

/** A list that grows with a "Show more" button. `draw(item)` makes one `li`. */
export function pagedList({ path, name, query, signal, draw, nothing }) {
  const list = h("ul.lines");
  const status = h("div", loading());
  const problem = problemBox();
  const element = h("div.stack", list, status, problem);
  let after;

  const load = attempt(element, problem, async () => {
    try {
      const { items, next } = await gather(path, name, { ...query, after }, 50, signal);
      list.append(...items.map(draw));
      after = next;
      fill(status, next ? more : !list.children.length && nothing);
    } catch (error) {
      fill(status, button("Try again", load));
      throw error;
    }
  });
  const more = button("Show more", load);
  load();
  return element;
}
