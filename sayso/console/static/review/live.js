// A run's review, on a page that follows one run.

import { fill, h } from "../lib/dom.js";
import { hasEnded } from "../parts/outcome.js";
import { can, me } from "../session.js";
import { notice } from "../parts/widgets.js";
import { reviewPanel } from "./panel.js";

/** A newer review takes the place of the one on screen only when the reader asks for it. */
export function liveReview(onAnswer) {
  const element = h("div.embedded");
  let panel = null;

  function afresh(run) {
    const isWithheld = !can("approve") && !can("audit") && run.requester !== me.name;
    panel = null;
    if (run.state !== "parked") return fill(element);
    if (isWithheld) {
      return fill(
        element,
        notice("quiet", "Its arguments and rows need the scope agents:approve or agents:audit."),
      );
    }
    panel = reviewPanel(run, {
      onMoveOn: afresh,
      onAnswer(answered) {
        afresh(answered);
        onAnswer(answered);
      },
    });
    fill(element, panel.element);
  }

  element.show = (run) => (panel && !hasEnded(run) ? panel.update(run) : afresh(run));
  element.wake = () => panel?.wake();
  return element;
}
