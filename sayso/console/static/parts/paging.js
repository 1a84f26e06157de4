// Lists that come a page at a time.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { attempt, button, loading, problemBox } from "./widgets.js";

const PAGE = 50;
const LARGEST_PAGE = 200;
const MAX_CALLS = 20;

/** Up to `wanted` items, and how many there are in all if the server says. */
export async function gather(path, name, query, wanted, signal) {
  const items = [];
  let [next, total, moreThan] = [query.after];
  for (let calls = 0; calls < MAX_CALLS && items.length < wanted; calls++) {
    const limit = Math.min(wanted - items.length, LARGEST_PAGE);
    const page = await get(path, { ...query, after: next, limit }, signal);
    items.push(...page[name]);
    total ??= page.total;
    moreThan ??= page.more_than;
    if (!(next = page.next)) break;
  }
  return { items, next, total, moreThan };
}

/**
 * A list that grows with a "Show more" button. `draw(item)` makes one `li`. In `place` it notes how
 * far it was read, so that Back returns to the same spot. `onTotal(total, moreThan)` hears the true
 * count, or else the number at which the server stopped counting.
 */
export function pagedList({ path, name, query, signal, place = {}, draw, nothing, onTotal }) {
  const list = h("ul.lines");
  const status = h("div", loading());
  const problem = problemBox();
  const element = h("div.stack", list, status, problem);
  let after;

  async function loadPage() {
    const isFirst = !after;
    const wanted = (isFirst && place.loaded) || PAGE;
    const page = await gather(path, name, { ...query, after }, wanted, signal);
    const { items, next } = page;
    list.append(...items.map(draw));
    [after, place.loaded] = [next, Math.max(list.children.length, PAGE)];
    fill(status, next ? more : !list.children.length && nothing);
    if (!isFirst) return;
    onTotal?.(page.total, page.moreThan);
    if (place.scrollY) window.scrollTo(0, place.scrollY);
    window.addEventListener("scroll", () => (place.scrollY = window.scrollY), { signal });
  }

  const load = attempt(element, problem, () =>
    loadPage().catch((error) => {
      fill(status, button("Try again", load));
      throw error;
    }),
  );
  const more = button("Show more", load);
  load();
  return element;
}

/** A paged list that starts afresh with each `show(options)`. The first one resumes at `place`. */
export function searchResults(signal, place) {
  const element = h("div");
  let search;
  element.show = (options) => {
    if (search) Object.assign(place, { loaded: 0, scrollY: 0 });
    search?.abort();
    search = new AbortController();
    return fill(
      element,
      pagedList({ ...options, place, signal: AbortSignal.any([signal, search.signal]) }),
    );
  };
  return element;
}
