// What a request would do, and how policy would rule, before anything is started.

import { post } from "../lib/api.js";
import { announce, fill, h } from "../lib/dom.js";
import { parseField, pretty } from "../lib/json.js";
import { submitOnEnter } from "../lib/keys.js";
import { words } from "../lib/text.js";
import { left } from "../lib/time.js";
import { agentPicker } from "../parts/catalog.js";
import { askReason } from "../parts/dialog.js";
import { markdown } from "../parts/markdown.js";
import { answer } from "../parts/outcome.js";
import { json } from "../parts/values.js";
import { attempt, button, card, disclosure, empty, field, heading } from "../parts/widgets.js";
import { notice, problemBox, prose, select, tickBox } from "../parts/widgets.js";
import { diff, noPreview } from "../review/diff.js";
import { needs } from "../review/quorum.js";
import { can } from "../session.js";

const VERDICTS = {
  allow: ["good", "Allowed", "Policy lets this commit without a review."],
  confirm: ["warn", "Needs approval", "This would wait in the inbox."],
  deny: ["bad", "Denied", "Policy refuses this, so it cannot be executed."],
  unknown: ["quiet", "Not known yet", "A policy looks at the rows. Rehearse to get its ruling."],
  answer: ["info", "Nothing to change", "The request was answered without a batch."],
};
const SEND = [
  "review",
  "Send for review",
  "It waits in the inbox, and commits once it is approved.",
];
const EXECUTE = ["execute", "Execute", "This commits to the database, with no review."];
const NEXT_STEPS = { allow: [EXECUTE, SEND], confirm: [SEND], unknown: [SEND] };

// Without a rehearsal, nobody has looked whether the rows exist or the database takes the values.
const UNREHEARSED = {
  allow: ["info", "Policy would allow this", "It has not been rehearsed, so it may still fail."],
  confirm: [
    "info",
    "Policy would ask for approval",
    "It has not been rehearsed, so it may still fail.",
  ],
};

const verdictOf = (plan) =>
  (!plan.rehearsed && UNREHEARSED[plan.verdict]) || VERDICTS[plan.verdict];

function planCard(plan, rehearse) {
  const [tone, title, meaning] = verdictOf(plan);
  const mayRehearse =
    !plan.rehearsed && plan.verdict !== "deny" && plan.actions.some((action) => action.previewed);
  const nextStep = ([route, verb, about], place) => {
    async function act(reason) {
      location.hash = `#/runs/${(await post(`v1/plans/${plan.id}/${route}`, { reason })).id}`;
    }
    return button(
      verb,
      () => askReason({ title: verb, about, verb, act }),
      place || mayRehearse ? "plain" : "primary",
    );
  };
  const unpreviewed = (action) =>
    action.previewed && !plan.rehearsed ? "Rehearse to see the rows." : noPreview(action);
  const steps = (can("execute") && NEXT_STEPS[plan.verdict]) || [];
  return card(
    "Plan",
    notice(tone, h("b", `${title}. `), meaning),
    plan.intent && prose(plan.intent),
    plan.explanation && markdown(plan.explanation),
    diff(plan, { rulings: true, unpreviewed }),
    plan.result && answer(plan.result),
    plan.requirements.map((requirement) => h("p.muted", `Needs ${needs(requirement)}`)),
    h(
      "div.row",
      mayRehearse && button("Rehearse", rehearse, "primary"),
      steps.map(nextStep),
      steps.length > 0 && h("span.muted", left(plan.expires_at)),
    ),
  );
}

/** Something to start typing from: the required arguments, blank. */
function blank({ type, properties = {}, required = [], items, default: given, enum: options }) {
  if (type === "array") return items ? [blank(items)] : [];
  if (type !== "object")
    return given ?? options?.[0] ?? { integer: 0, number: 0, boolean: false }[type] ?? "";
  const names = Object.keys(properties).filter(
    (name) => required.includes(name) || /^(where|value)$/.test(name),
  );
  return Object.fromEntries(names.map((name) => [name, blank(properties[name])]));
}

export function playgroundPage({ signal }) {
  const problem = problemBox();
  const intent = h("textarea", { rows: 3, onkeydown: submitOnEnter });
  const args = h("textarea.code", { rows: 10, spellcheck: "false" });
  const about = h("div.stack");
  const rehearse = h("input", { type: "checkbox" });
  const [inWords, inFields] = [
    field("Request", intent),
    h("div.stack", field("Arguments (JSON)", args), about),
  ];
  const chooser = h("div");
  const output = h(
    "div",
    empty("No plan yet", "A plan changes nothing. It shows what would happen."),
  );
  let action;
  let edits = 0; // A plan that was asked for before the latest edit is not this request's.

  function choose(chosen) {
    action = chosen;
    [inWords.hidden, inFields.hidden] = [Boolean(action), !action];
    if (!action) return;
    args.value = pretty(blank(action.parameters));
    fill(
      about,
      prose(action.description),
      disclosure("Schema", () => json(action.parameters)),
    );
  }

  const picker = agentPicker(signal, problem, (actions) => {
    const options = [
      ["", "A request in plain words"],
      ...actions.map(({ name }) => [name, words(name)]),
    ];
    const onchange = (event) => choose(actions.find(({ name }) => name === event.target.value));
    fill(chooser, field("Try", select(options, { onchange })));
    choose(null);
  });
  const form = h(
    "form.card",
    picker.element,
    chooser,
    inWords,
    inFields,
    tickBox("Rehearse: run it and roll it back, to see the rows", rehearse),
    problem,
    h("div.row", h("button.primary", "Make a plan")),
  );
  form.addEventListener("input", () => {
    edits++;
    fill(output, empty("No plan yet", "Make a plan for the request as it now reads."));
  });

  function rehearseNow() {
    rehearse.checked = true;
    form.requestSubmit();
  }

  form.onsubmit = attempt(form, problem, async () => {
    if (!action && !intent.value.trim()) throw new Error("Write a request, or choose an action.");
    const request = action
      ? { actions: [{ name: action.name, arguments: parseField("Arguments", args.value) }] }
      : { intent: intent.value };
    const began = edits;
    fill(output); // The last plan must not pass for this request's.
    const options = {
      agent: picker.agent,
      rehearse: rehearse.checked,
      reason: "Tried in the playground.",
    };
    const plan = await post("v1/plans", { ...request, ...options });
    if (began !== edits) return;
    fill(output, planCard(plan, rehearseNow));
    announce(verdictOf(plan)[1]);
  });
  choose(null);
  return h("div.page", heading("Playground"), h("div.playground", form, output));
}
