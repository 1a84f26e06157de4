// The reviews that wait for this approver, soonest to expire first, beside the one being read.

import { get, listen, runPath } from "../lib/api.js";
import { announce, arrange, fill, h, region } from "../lib/dom.js";
import { shortcuts } from "../lib/keys.js";
import { poll } from "../lib/poll.js";
import { count } from "../lib/text.js";
import { left } from "../lib/time.js";
import { answeredList } from "../parts/answered.js";
import { isWorking, titleOf } from "../parts/outcome.js";
import { gather } from "../parts/paging.js";
import { badge, button, empty, heading, loading, problemBox } from "../parts/widgets.js";
import { footprint } from "../review/diff.js";
import { reviewPanel } from "../review/panel.js";
import { agreeing } from "../review/quorum.js";

const PAGE = 25;
const sideBySide = matchMedia("(min-width: 800px)");

const summary = (run) =>
  h(
    "a",
    { href: `#/inbox/${encodeURIComponent(run.id)}` },
    h("span.title", titleOf(run)),
    h("span.by", h("bdi", run.requester), left(run.review.expires_at)),
    h(
      "span.row",
      footprint(run.review),
      run.review.quorum > 1 && badge(`${agreeing(run.review)} of ${run.review.quorum} approvals`),
      run.review.differences.length > 0 && badge("changed", "warn"),
    ),
  );

export function inboxPage({ signal, id: linked }) {
  const list = h("ul.queue", { "aria-label": "Waiting reviews" });
  const total = h("span.muted");
  const problem = problemBox();
  const more = button("Show more", showMore, "plain", { hidden: true });
  const status = h("div", loading());
  const reader = h("div.reader");
  const answered = answeredList(signal);
  const element = h(
    "div.inbox",
    h("div.waiting", heading("Inbox", total), problem, h("div.scroll", list, more, status)),
    answered.element,
    h("h1.back", h("a", { href: "#/inbox" }, "← Inbox")),
    reader,
  );

  const items = new Map(); // by run id
  const panels = new Map(); // by digest, so that ticks outlast a look at another review
  let [runs, wanted, panel, hasMore] = [null, PAGE, null, false];
  let answers = 0; // a listing that began before the latest answer is out of date
  let awaited = linked; // a run to open as soon as it has a review

  function showMore() {
    wanted += PAGE;
    refreshNow();
  }

  function open(run, takeFocus = true) {
    awaited = null;
    if (panel && !panel.choice.only) panels.delete(panel.run.review.digest);
    panel = run ? (panels.get(run.review.digest) ?? reviewPanel(run, handlers)) : null;
    fill(reader, panel?.element);
    element.classList.toggle("reading", Boolean(panel));
    history.replaceState(null, "", run ? `#/inbox/${encodeURIComponent(run.id)}` : "#/inbox");
    drawList();
    if (!panel) return;
    panels.set(run.review.digest, panel);
    panel.update(run);
    panel.wake();
    items.get(run.id)?.scrollIntoView({ block: "nearest" });
    if (takeFocus) panel.title.focus();
  }

  /** The review that follows the open one, which may itself have left the list. */
  function following() {
    const { id, review } = panel.run;
    const place = runs.findIndex((run) => run.id === id);
    const isLater = (run) => Date.parse(run.review.expires_at) > Date.parse(review.expires_at);
    return place < 0 ? runs.find(isLater) : runs[place + 1];
  }

  function leave(id) {
    const next = following();
    runs = runs.filter((run) => run.id !== id);
    open(next ?? runs[0]);
  }

  function onAnswer(run, verdict, digest) {
    answers++;
    panels.delete(digest);
    answered.add(run, verdict, digest);
    if (signal.aborted) return;
    if (panel?.run.id === run.id && verdict === "edit") {
      panel.update(run);
      awaited = run.id;
    } else if (panel?.run.id === run.id) leave(run.id);
    refreshNow();
    refreshAnswered();
  }

  const onMoveOn = (run) => (run.state === "parked" ? open(run) : leave(run.id));
  const handlers = { onAnswer, onMoveOn, hasKeys: true };

  function step(by) {
    if (!runs?.length) return;
    const place = runs.findIndex((run) => run.id === panel?.run.id);
    const next = place < 0 ? ((panel && following()) ?? runs[0]) : runs[place + by];
    if (next) open(next);
    if (hasMore && next === runs.at(-1)) showMore();
  }

  function drawList() {
    const listed = new Set(runs.map((run) => run.id));
    for (const id of items.keys()) if (!listed.has(id)) items.delete(id);
    for (const run of runs) {
      if (!items.has(run.id)) items.set(run.id, region("li", summary));
      const link = items.get(run.id).show(run).firstChild;
      link.ariaCurrent = run.id === panel?.run.id ? "true" : null;
    }
    arrange(
      list,
      runs.map((run) => items.get(run.id)),
    );
    const size = `${runs.length}${hasMore ? "+" : ""}`;
    fill(total, runs.length > 0 && `${size} waiting`);
    document.title = `${runs.length ? `(${size}) ` : ""}Inbox · Sayso`;
    more.hidden = !hasMore;
    element.classList.toggle("clear", !runs.length && !panel);
    fill(
      status,
      !runs.length && !hasMore && empty("All clear", "New reviews for you appear here."),
    );
  }

  async function refresh() {
    const began = answers;
    const page = await gather("v1/runs", "runs", { decidable: true }, wanted, signal);
    if (began !== answers) return;
    const fresh = page.items.filter((run) => !items.has(run.id)).length;
    if (runs && fresh) announce(`${count(fresh, "more review")} in the inbox`);
    [runs, hasMore] = [page.items, Boolean(page.next)];
    drawList();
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
  const digits = [..."123456789"].map((key, place) => [key, () => panel?.choice.toggle(place)]);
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

  element.navigate = (id) => {
    const run = runs?.find((each) => each.id === id);
    if (run || (runs && !id)) open(run);
    else awaited = id;
    if (!run) refreshNow();
  };
  return element;
}
