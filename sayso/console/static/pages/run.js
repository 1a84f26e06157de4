// One run: its review, result, effects and timeline, and what can still be done with it.

import { get, post, runPath } from "../lib/api.js";
import { fill, h, region } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { moment } from "../lib/time.js";
import { askReason } from "../parts/dialog.js";
import { effectsCard } from "../parts/effects.js";
import { entryLine } from "../parts/entries.js";
import * as outcome from "../parts/outcome.js";
import { button, card, heading, loading, notice, problemBox } from "../parts/widgets.js";
import { liveReview } from "../review/live.js";
import { can, me } from "../session.js";

const FOLLOW_UPS = {
  undo: [
    "Undo",
    "This opens a review of the inverse changes. Nothing changes until it is approved.",
  ],
  retry: ["Retry", "The same batch is rehearsed again, as a new run with a new review."],
  cancel: ["Cancel run", "Nothing of this run will commit."],
};

function offered(run) {
  const isMine = run.requester === me.name;
  const mayStart = can("submit") && (isMine || can("approve"));
  return [
    mayStart && run.result?.receipt?.changes.length > 0 && "undo",
    mayStart && run.error?.code === "expired" && "retry",
    (isMine || can("revoke")) && !outcome.hasEnded(run) && "cancel",
  ].filter(Boolean);
}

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

function result(run) {
  const { receipt } = run.result ?? {};
  const answer = h("div.stack", run.result && outcome.answer(run.result));
  const approvers = receipt?.approvers.join(", ");
  return [
    run.error && outcome.failure(run),
    outcome.isWorking(run) && notice("info", outcome.standing(run)),
    answer.hasChildNodes() && card("Answer", answer),
    receipt &&
      card(
        "Receipt",
        h(
          "p",
          `${outcome.standing(run)} ${approvers ? `Approved by ${approvers}` : "Allowed by policy"}, `,
          moment(receipt.committed_at),
        ),
        outcome.committed(receipt),
        receipt.digest && h("p.muted", "Digest ", h("code", receipt.digest)),
      ),
  ];
}

export function runPage({ signal, id }) {
  const problem = problemBox();
  const tools = region("div.row", (names) => names.map(followUp));
  const head = heading("Run", tools);
  const about = region("div.row.about", facts);
  const review = liveReview(() => refreshNow());
  const results = region("div.stack", result);
  const effects = region("div", (list) => effectsCard(id, list, () => refreshNow()));
  const timeline = h("ol.lines");
  const history = h("div", loading());
  let updated;

  function followUp(name) {
    const [verb, about] = FOLLOW_UPS[name];
    async function act(reason) {
      const run = await post(runPath(id, name), { reason });
      if (run.id === id) refreshNow();
      else location.hash = `#/runs/${run.id}`;
    }
    return button(verb, () => askReason({ title: verb, about, verb, act }));
  }

  async function refresh() {
    const run = await get(runPath(id), { wait: updated && 2 }, signal);
    const version = JSON.stringify(run);
    if (version !== updated) {
      fill(head.firstChild, outcome.titleOf(run));
      tools.show(offered(run));
      about.show(run);
      review.show(run);
      results.show({ ...run, effects: null, updated_at: null });
      effects.show(run.effects);
      const { entries } = await get(runPath(id, "timeline"), {}, signal);
      // The audit only grows, so the entries that are open stay open.
      timeline.append(...entries.slice(timeline.children.length).map((entry) => entryLine(entry)));
      if (!updated) fill(history, h("section.stack", h("h2", "Timeline"), timeline));
      updated = version;
      if (outcome.isWorking(run)) refreshNow();
    }
    return !outcome.hasEnded(run) || run.effects.some(({ state }) => !/done|skipped/.test(state));
  }

  const refreshNow = poll(signal, 1.5, refresh, (error) => {
    problem.reportLasting(error);
    if (error && !updated) fill(history);
  });
  return h("div.page", head, about, problem, review, results, effects, history);
}
