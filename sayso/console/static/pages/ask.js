// A conversation. Each request is a run, followed live until it ends.

import { get, post, runPath } from "../lib/api.js";
import { fill, h, randomId } from "../lib/dom.js";
import { submitOnEnter } from "../lib/keys.js";
import { recall, remember } from "../memory.js";
import { agentPicker } from "../parts/catalog.js";
import { completion } from "../parts/completion.js";
import { exampleList, openExamples } from "../parts/examples.js";
import { exchange } from "../parts/exchange.js";
import { answerSwitch, sendAnswer } from "../parts/question.js";
import { attempt, button, empty, heading, problemBox } from "../parts/widgets.js";

const RUNS_REMEMBERED = 30;
const newConversation = () => ({ id: `console-${randomId()}`, runIds: [], draft: "" });

export function askPage({ signal }) {
  let conversation = recall("conversation") ?? newConversation();
  const keep = (changes) =>
    remember("conversation", (conversation = { ...conversation, ...changes }));
  let suggestions = { examples: [], tables: [], actions: [] };
  const problem = problemBox();
  const [thread, examples] = [h("ol.thread"), h("div")];
  const answering = answerSwitch(() => suggestions);
  const input = h("textarea", {
    rows: 2,
    "aria-label": "Your request",
    placeholder: "Ask a question, or say what to change",
    oninput: onDraft,
  });
  input.value = conversation.draft;
  const completions = completion(input, () => suggestions);
  input.addEventListener("keydown", submitOnEnter);

  function onDraft() {
    keep({ draft: input.value });
    answering.update(thread.lastChild?.run, input.value);
  }

  function suggest(sentence) {
    input.value = sentence;
    onDraft();
    input.focus();
  }

  async function loadSuggestions(agent) {
    suggestions = await get("v1/suggestions", { agent }, signal);
    fill(examples, exampleList(suggestions.examples, suggest));
  }

  const picker = agentPicker(signal, problem, (_, agent) =>
    loadSuggestions(agent).catch(problem.reportLasting),
  );
  const ask = (request) =>
    post("v1/runs", { agent: picker.agent, conversation: conversation.id, ...request });

  function show(run) {
    thread.lastChild?.refreshNow();
    thread.append(exchange(run, signal, { ask, onNext: add }));
  }

  function add(run) {
    if (conversation.runIds.includes(run.id)) return;
    keep({ runIds: [...conversation.runIds, run.id].slice(-RUNS_REMEMBERED) });
    show(run);
    thread.lastChild.scrollIntoView({ block: "start" });
    input.focus({ preventScroll: true });
  }

  async function resume() {
    // A run that has been pruned since is left out.
    const load = (id) => get(runPath(id), {}, signal).catch(() => null);
    const runs = (await Promise.all(conversation.runIds.map(load))).filter(Boolean);
    if (signal.aborted) return;
    runs.forEach(show);
    thread.lastChild?.scrollIntoView({ block: "start" });
  }

  const form = h(
    "form.composer",
    problem,
    completions,
    answering,
    h(
      "div.row",
      input,
      picker.element,
      button("Examples", () => openExamples(suggestions, suggest)),
      h("button.primary", "Send"),
    ),
  );
  const resumed = resume();
  form.onsubmit = attempt(form, problem, async () => {
    const intent = input.value;
    if (!intent.trim()) throw new Error("Write a request first.");
    await resumed;
    const last = thread.lastChild?.run;
    const isAnswer = answering.update(last, intent);
    const run = await (isAnswer ? sendAnswer(last, { text: intent }) : ask({ intent }));
    if (input.value === intent) suggest("");
    completions.close();
    add(run);
  });

  function startOver() {
    keep(newConversation());
    dispatchEvent(new HashChangeEvent("hashchange"));
  }

  const hint = empty(
    "Say it in plain words",
    "A question is answered at once. Policy rules on every change.",
  );
  hint.append(examples);
  return h(
    "div.page.ask",
    heading("Ask", button("New conversation", startOver)),
    thread,
    hint,
    form,
  );
}
