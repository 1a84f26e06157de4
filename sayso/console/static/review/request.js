// What a review is about: who asked, in which words and why, and why it needs a review.

import { h } from "../lib/dom.js";
import { ago, left } from "../lib/time.js";
import { markdown } from "../parts/markdown.js";
import { firstWords, laterWords } from "../parts/outcome.js";
import { prose, runLink } from "../parts/widgets.js";
import { footprint } from "./diff.js";

const LONG_TEXT = 80; // characters

const fact = (name, content) => content && h("div", h("dt", name), h("dd", content));

/** Long text scrolls, so that it cannot push the rows out of sight. The keyboard must reach it. */
export function scrolling(element) {
  if (element.textContent.length > LONG_TEXT) element.tabIndex = 0;
  return element;
}

const passage = (title, ...texts) => h("div", h("h3", title), texts.flat().map(scrolling));

export function requestDetails(run) {
  const { id, agent, created_at, review } = run;
  const policyReasons = [...new Set(review.actions.map((action) => action.reason))].filter(Boolean);
  const wasEdited = review.edits?.length > 0;
  return [
    h("div.row", footprint(review)),
    h(
      "dl.facts",
      fact("Asked by", [h("bdi", review.requester), ", ", ago(created_at)]),
      fact("Agent", agent),
      fact("Expires", left(review.expires_at)),
      fact("Run", runLink(id)),
      fact("Undoes", run.undoes && runLink(run.undoes)),
      fact("Retries", run.retries && runLink(run.retries)),
    ),
    wasEdited && firstWords(run) && passage("First asked as", prose(firstWords(run))),
    laterWords(run) && passage("Then", prose(laterWords(run))),
    review.reason && passage("Their reason", prose(review.reason)),
    policyReasons.length > 0 && passage("Why it needs a review", policyReasons.map(prose)),
    review.explanation && passage("Explanation", markdown(review.explanation)),
  ];
}
