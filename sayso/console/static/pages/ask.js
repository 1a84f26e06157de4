// A conversation. Each request is a run, followed live until it ends.

import { get, listen, post, runPath } from "../lib/api.js";
import { announce, fill, h, randomId, region } from "../lib/dom.js";
import { submitOnEnter } from "../lib/keys.js";
import { poll } from "../lib/poll.js";
import { agentPicker } from "../parts/catalog.js";
import * as outcome from "../parts/outcome.js";
import { attempt, button, disclosure, empty, heading } from "../parts/widgets.js";
import { problemBox, prose, runLink } from "../parts/widgets.js";
import { liveReview } from "../review/live.js";

// Kept while the user visits other pages.
const fresh = () => ({ id: `console-${randomId()}`, runs: [], draft: "" });
let conversation = fresh();
// A browser has few connections to spare, so only the latest run streams, and only while it works.
let streaming;

const reply = (run) => [
  h(
    "div.row",
    outcome.stateBadge(run),
    !run.error && !run.result?.question && h("span.muted", outcome.standing(run)),
    runLink(run.id, "Open the run"),
  ),
  run.error && outcome.failure(run),
  run.result && outcome.answer(run.result),
  run.result?.receipt && outcome.committed(run.result.receipt),
];

function exchange(first, signal) {
  const status = region("div.stack", reply).show(first);
  const [steps, draft] = [h("p.muted"), h("div.muted")];
  const problem = problemBox();
  const review = liveReview(() => refreshNow());
  const said = h("div.said-by-me", prose(first.intent));
  const element = h("li.stack", said, status, steps, draft, review, problem);
  streaming?.abort();
  const working = (streaming = new AbortController());
  let [text, state] = ["", first.state];

  async function refresh() {
    const run = await get(runPath(first.id), {}, signal);
    status.show(run);
    review.show(run);
    if (run.state !== state) {
      announce(run.result?.question ?? run.result?.text ?? outcome.standing(run));
      // The thread has shifted, so another review's button may now be under the pointer.
      for (const other of document.querySelectorAll(".embedded")) other.wake();
      const isAwaited = !element.nextSibling && document.activeElement.closest(".composer");
      if (isAwaited) element.scrollIntoView({ block: "start" });
    }
    state = run.state;
    if (!outcome.isWorking(run)) {
      working.abort();
      fill(steps);
      fill(draft);
    }
    return !outcome.hasEnded(run);
  }

  const refreshNow = poll(signal, 1, refresh, problem.reportLasting);
  listen(runPath(first.id, "events"), AbortSignal.any([signal, working.signal]), {
    review: refreshNow,
    end: refreshNow,
    turn: ({ data }) => fill(steps, `Asking the model, turn ${data.turn}…`),
    tool: ({ data }) => fill(steps, `Looked up ${data.name}…`),
    child: ({ data }) => fill(steps, `The agent ${data.agent} ${data.state}…`),
    text: ({ data }) => fill(draft, prose((text += data.text))),
  });
  return element;
}

const offer = (actions) =>
  disclosure("What can be asked for", () =>
    h(
      "dl.facts",
      actions.map(({ name, description }) => h("div", h("dt", name), h("dd", prose(description)))),
    ),
  );

export function askPage({ signal }) {
  const problem = problemBox();
  const catalog = h("div.catalog");
  const picker = agentPicker(signal, problem, (actions) => fill(catalog, offer(actions)));
  const thread = h(
    "ol.thread",
    conversation.runs.map((run) => exchange(run, signal)),
  );
  const input = h("textarea", {
    rows: 2,
    required: true,
    "aria-label": "Your request",
    placeholder: "Ask a question, or say what to change",
    onkeydown: submitOnEnter,
    oninput: () => (conversation.draft = input.value),
  });
  input.value = conversation.draft;
  const form = h(
    "form.composer",
    problem,
    h("div.row", input, picker.element, h("button.primary", "Send")),
  );

  form.onsubmit = attempt(form, problem, async () => {
    const intent = input.value;
    const run = await post("v1/runs", {
      intent,
      agent: picker.agent,
      conversation: conversation.id,
    });
    conversation.runs.push(run);
    if (input.value === intent) input.value = conversation.draft = "";
    thread.append(exchange(run, signal));
    thread.lastChild.scrollIntoView({ block: "start" });
  });

  function startOver() {
    conversation = fresh();
    dispatchEvent(new HashChangeEvent("hashchange"));
  }

  const hint = empty(
    "Say it in plain words",
    "A question is answered at once. Policy rules on every change.",
  );
  hint.append(catalog);
  return h(
    "div.page.ask",
    heading("Ask", button("New conversation", startOver)),
    thread,
    hint,
    form,
  );
}
