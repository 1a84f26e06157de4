// What became of the reviews that this approver has just answered.

import { get, runPath } from "../lib/api.js";
import { announce, arrange, h, region } from "../lib/dom.js";
import { inWords } from "../lib/text.js";
import { soFar } from "../review/quorum.js";
import { hasEnded, isWorking, standing, titleOf } from "./outcome.js";
import { badge, button, runLink } from "./widgets.js";

const KEPT = 4; // of those that need no attention
const LONGEST_GAP = 5000; // milliseconds between looks at a run that has not ended

/** `needsAttention` entries stay until they are dismissed. */
function describe({ run, verdict, digest }) {
  if (verdict === "reject") return { label: "Rejected", tone: "quiet" };
  if (run.state === "executed") return { label: "Executed", tone: "good", text: standing(run) };
  if (run.state === "answered") return { label: "Answered", tone: "good" };
  if (run.error) {
    const label = run.state === "failed" ? "Failed" : "Cancelled";
    return { label, tone: "bad", text: inWords(run.error.message), needsAttention: true };
  }
  if (isWorking(run)) return { label: verdict === "edit" ? "Edited" : "Approved", tone: "info" };
  if (run.review.digest === digest) {
    if (run.refused_edit && verdict === "edit") {
      return {
        label: "Refused",
        tone: "bad",
        text: inWords(run.refused_edit.message),
        needsAttention: true,
      };
    }
    const text = `${soFar(run.progress)} so far.${run.progress.split ? " The approvers disagree." : ""}`;
    return { label: "Waiting", tone: "info", text };
  }
  if (verdict === "edit") return { label: "Edited", tone: "info", text: "A new review is open." };
  const text = "Nothing committed. A new review is open.";
  return { label: "Stale", tone: "warn", text, needsAttention: true };
}

// Kept while the approver visits other pages. Signing out reloads the page.
let entries = [];

export function answeredList(signal) {
  const list = h("ul");
  const element = h(
    "section.answered",
    { "aria-label": "Just answered" },
    h("h2", "Just answered"),
    list,
  );
  const items = new WeakMap();

  function item(entry) {
    const dismiss = () => {
      entries = entries.filter((other) => other !== entry);
      draw();
    };
    return region("li", ({ label, tone, text, needsAttention }) => [
      badge(label, tone),
      runLink(entry.run.id, entry.title),
      needsAttention && button("Dismiss", dismiss, "small"),
      text && h("p.muted", text),
    ]);
  }

  function draw() {
    let calm = 0;
    entries = entries.filter(
      (entry) => describe(entry).needsAttention || isWorking(entry.run) || ++calm <= KEPT,
    );
    for (const entry of entries) if (!items.has(entry)) items.set(entry, item(entry));
    const urgency = (entry) => Number(Boolean(describe(entry).needsAttention));
    const ordered = entries.toSorted((one, other) => urgency(other) - urgency(one));
    arrange(
      list,
      ordered.map((entry) => items.get(entry).show(describe(entry))),
    );
    element.hidden = !entries.length;
  }

  function note(entry, run) {
    const before = describe(entry).label;
    Object.assign(entry, { run, seen: Date.now() });
    const { label, text = "" } = describe(entry);
    if (label !== before) announce(`${label}: ${entry.title}. ${text}`);
  }

  function add(run, verdict, digest) {
    const entry = { run, verdict, digest, title: titleOf(run), began: Date.now(), seen: 0 };
    entries = [entry, ...entries.filter((other) => other.run.id !== run.id)];
    announce(`${describe(entry).label}: ${entry.title}`);
    draw();
  }

  async function refresh() {
    for (const entry of entries.filter(({ run }) => !hasEnded(run))) {
      // Most runs end at once, so the looks start close together and spread out.
      if (Date.now() - entry.seen < Math.min((entry.seen - entry.began) / 4, LONGEST_GAP)) continue;
      note(entry, await get(runPath(entry.run.id), {}, signal));
      draw();
    }
  }

  draw();
  return { element, add, refresh };
}
