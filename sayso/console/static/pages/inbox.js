// The reviews that wait for this approver, soonest to expire first, beside the one being read.

import { get, listen, runPath } from "../lib/api.js";
import { announce, fill, h } from "../lib/dom.js";
import { shortcuts } from "../lib/keys.js";
import { poll } from "../lib/poll.js";
import { count, number } from "../lib/text.js";
import { answeredList } from "../parts/answered.js";
import { isWorking } from "../parts/outcome.js";
import { gather } from "../parts/paging.js";
import { reviewQueue } from "../parts/queue.js";
import { dateFilters, rowFilters, searchBox, searchForm, textFilter } from "../parts/search.js";
import { button, empty, heading, loading, problemBox } from "../parts/widgets.js";
import { reviewPanel } from "../review/panel.js";

const PAGE = 25;
const sideBySide = matchMedia("(min-width: 800px)");

export function inboxPage({ signal, id: linked, query, place }) {
  const form = searchForm({
    words: searchBox("q", "Search by name, value or words"),
    filters: [textFilter("Person", "person"), rowFilters(), dateFilters()],
    query,
    onSearch,
    isFolded: true,
  });
  const addressOf = (run) =>
    `#/inbox${run ? `/${encodeURIComponent(run.id)}` : ""}${form.suffix()}`;
  const queue = reviewQueue(addressOf);
  const [counter, status, reader] = [h("span.muted"), h("div", loading()), h("div.reader")];
  const problem = problemBox();
  const more = button("Show more", showMore, "plain", { hidden: true });
  const answered = answeredList(signal);
  const back = h("a", "← Inbox");
  const element = h(
    "div.inbox",
    { onreveal: () => sideBySide.matches || open(null) },
    h(
      "div.waiting",
      heading("Inbox", counter),
      form,
      problem,
      h("div.scroll", queue.element, more, status),
    ),
    answered.element,
    h("h1.back", back),
    reader,
  );

  let [runs, total, hasMore, panel] = [null, 0, false, null];
  let wanted = place.wanted ?? PAGE;
  let edition = 0; // A listing that began before the latest answer or search is out of date.
  let awaited = linked; // This run is opened as soon as it has a review.
  let left = null; // This review was just left, and the one after it is still to be loaded.
  let isNewSearch = false;

  function showMore() {
    place.wanted = wanted += PAGE;
    refreshNow();
  }

  function onSearch() {
    edition++;
    [wanted, isNewSearch] = [PAGE, true];
    refreshNow();
  }

  function open(run, takeFocus = true) {
    const closing = panel?.run.id;
    awaited = left = null;
    panel = run ? reviewPanel(run, { onAnswer, onMoveOn, hasKeys: true }) : null;
    fill(reader, panel?.element);
    element.classList.toggle("reading", Boolean(panel));
    back.href = addressOf(null);
    history.replaceState(history.state, "", addressOf(run));
    if (runs) drawList();
    queue.reveal(run?.id ?? closing);
    if (takeFocus) panel?.title.focus();
  }

  /** The review that follows this one, which may itself have left the list. */
  function following({ id, review }) {
    const index = runs.findIndex((run) => run.id === id);
    const isLater = (run) => Date.parse(run.review.expires_at) > Date.parse(review.expires_at);
    return index < 0 ? runs.find(isLater) : runs[index + 1];
  }

  /** Open the next review. After the last of all comes the one before it, and never the first. */
  function leave() {
    const { run } = panel;
    const next = following(run);
    total -= queue.has(run.id);
    runs = runs.filter(({ id }) => id !== run.id);
    open(next ?? (hasMore ? null : runs.at(-1)));
    if (next || !hasMore) return;
    left = run;
    showMore();
  }

  function onAnswer(run, verdict, digest) {
    edition++;
    answered.add(run, verdict, digest);
    if (signal.aborted) return;
    if (panel?.run.id === run.id && verdict === "edit") {
      panel.update(run);
      awaited = run.id;
    } else if (panel?.run.id === run.id) leave();
    refreshNow();
    refreshAnswered();
  }

  function onMoveOn(run) {
    if (run.state === "parked") open(run);
    else leave();
  }

  function step(by) {
    if (!runs?.length) return;
    const index = runs.findIndex((run) => run.id === panel?.run.id);
    const next = index < 0 ? ((panel && following(panel.run)) ?? runs[0]) : runs[index + by];
    if (next) open(next);
    if (hasMore && next === runs.at(-1)) showMore();
  }

  function drawList() {
    const isSearch = Boolean(form.suffix());
    queue.show(runs, panel?.run.id);
    fill(counter, total > 0 && `${number(total)} ${isSearch ? "found" : "waiting"}`);
    document.title = `${total && !isSearch ? `(${total}) ` : ""}Inbox · Sayso`;
    more.hidden = !hasMore;
    element.classList.toggle("clear", !runs.length && !panel && !isSearch);
    const nothing = isSearch
      ? empty("Nothing found", "No review that waits for you matches this search.")
      : empty("All clear", "New reviews for you appear here.");
    fill(status, !runs.length && !hasMore && nothing);
  }

  async function refresh() {
    const began = edition;
    const page = await gather(
      "v1/runs",
      "runs",
      { ...form.search(), decidable: true },
      wanted,
      signal,
    );
    if (began !== edition) return;
    const arrived = runs ? page.total - total : 0;
    if (isNewSearch) announce(`${count(page.total, "review")} found`);
    else if (arrived > 0) announce(`${count(arrived, "more review")} in the inbox`);
    [runs, total, hasMore] = [page.items, page.total, Boolean(page.next)];
    drawList();
    if (left) open(following(left) ?? runs.at(-1));
    if (isNewSearch && !queue.has(panel?.run.id)) open(null);
    isNewSearch = false;
    await followOpenRun();
    if (!panel && !awaited && runs.length && sideBySide.matches) open(runs[0], false);
  }

  async function followOpenRun() {
    const id = awaited ?? panel?.run.id;
    if (!id) return;
    const run = runs.find((each) => each.id === id) ?? (await lookUp(id));
    if (id !== awaited) return panel?.run.id === id && panel.update(run);
    if (run.state === "parked") return open(run);
    // A link to a review that has been settled leads to the run's own page.
    if (panel?.run.id !== id) return location.replace(`#/runs/${encodeURIComponent(id)}`);
    panel.update(run);
    if (!isWorking(run)) awaited = null;
  }

  const lookUp = (id) =>
    get(runPath(id), { wait: id === awaited && 5 }, signal).catch((error) => {
      if (error.passing) throw error;
      return { id, state: "failed", error };
    });

  const refreshNow = poll(signal, 10, refresh, problem.reportLasting);
  listen("v1/inbox/events", signal, { sync: refreshNow, opened: refreshNow, settled: refreshNow });
  const refreshAnswered = poll(signal, 0.4, answered.refresh, () => {});
  const command = (name) => () => panel?.commands[name]();
  const digits = [..."123456789"].map((key, index) => [key, () => panel?.choice.toggle(index)]);
  shortcuts(signal, {
    j: () => step(1),
    k: () => step(-1),
    a: command("approve"),
    n: command("note"),
    e: command("edit"),
    r: command("reject"),
    x: () => panel?.choice.toggleAll(),
    o: () => panel && (location.hash = `#/runs/${encodeURIComponent(panel.run.id)}`),
    ...Object.fromEntries(digits),
  });
  // Escape leaves the search, so that the keys act on the review again.
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !panel) return;
    event.preventDefault();
    panel.title.focus();
  });

  element.navigate = (id, search, newPlace) => {
    const earlier = form.suffix();
    place = Object.assign(newPlace, { wanted });
    form.show(search);
    if (form.suffix() !== earlier) onSearch();
    const run = runs?.find((each) => each.id === id);
    if (run || (runs && !id)) open(run);
    else awaited = id;
    if (!run) refreshNow();
  };
  return element;
}
