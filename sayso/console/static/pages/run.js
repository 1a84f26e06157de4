// One run: its review, result, effects and timeline, and what can still be done with it.

import { get, runPath } from "../lib/api.js";
import { fill, h, region } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { moment } from "../lib/time.js";
import { effectsCard } from "../parts/effects.js";
import { entryLine } from "../parts/entries.js";
import { followUpButton, offered, threadLinks } from "../parts/follow-ups.js";
import * as outcome from "../parts/outcome.js";
import { questionReply } from "../parts/question.js";
import { receipt } from "../parts/receipt.js";
import { card, heading, loading, meter, notice, problemBox } from "../parts/widgets.js";
import { liveReview } from "../review/live.js";

const facts = (run) => [
  outcome.stateBadge(run),
  h(
    "span",
    "Asked by ",
    h("b", h("bdi", run.requester)),
    run.agent !== run.requester && run.agent && ` through ${run.agent}`,
  ),
  moment(run.created_at),
  h("code", run.id),
];

const openRun = ({ id }) => (location.hash = `#/runs/${id}`);

function result(run) {
  const answer = h(
    "div.stack",
    run.result && outcome.answer(run.result, run),
    questionReply(run, openRun, true),
  );
  return [
    threadLinks(run),
    run.error && outcome.failure(run),
    outcome.isWorking(run) && notice("info", outcome.standing(run)),
    run.activity && meter("Rows done", run.activity.done, run.activity.total),
    answer.hasChildNodes() && card("Answer", answer),
    run.result?.receipt && card("Receipt", receipt(run)),
  ];
}

export function runPage({ signal, id }) {
  const problem = problemBox();
  const onDone = (next) => (next.id === run.id ? refreshNow() : openRun(next));
  const tools = region("div.row", (names) =>
    names.map((name) => followUpButton(run, name, onDone)),
  );
  const head = heading("Run", tools);
  const about = region("div.row.about", facts);
  const review = liveReview(() => refreshNow());
  const results = region("div.stack", result);
  const effects = region("div", (list) => effectsCard(id, list, () => refreshNow()));
  const timeline = h("ol.lines");
  const history = h("div", loading());
  let run, drawn;

  async function refresh() {
    run = await get(runPath(id), { wait: drawn && (run.activity ? 0.5 : 2) }, signal);
    const version = JSON.stringify(run);
    if (version !== drawn) {
      fill(head.firstChild, outcome.titleOf(run));
      tools.show(offered(run));
      about.show(run);
      review.show(run);
      results.show({ ...run, effects: null, updated_at: null });
      effects.show(run.effects);
      const { entries } = await get(runPath(id, "timeline"), {}, signal);
      // The audit only grows, so the entries that are open stay open.
      timeline.append(...entries.slice(timeline.children.length).map((entry) => entryLine(entry)));
      if (!drawn) fill(history, h("section.stack", h("h2", "Timeline"), timeline));
      drawn = version;
      if (outcome.isWorking(run)) refreshNow();
    }
    const isUnsettled = ({ state }) => !/done|skipped/.test(state);
    const hasOpenSuccessor = run.successor && !outcome.hasEnded(run.successor);
    return Boolean(!outcome.hasEnded(run) || hasOpenSuccessor || run.effects.some(isUnsettled));
  }

  const refreshNow = poll(signal, 1.5, refresh, (error) => {
    problem.reportLasting(error);
    if (error && !drawn) fill(history);
  });
  return h("div.page", head, about, problem, results, review, effects, history);
}
