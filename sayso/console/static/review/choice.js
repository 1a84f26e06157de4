// Which parts of a review are ticked. A part is a whole action, or one row of a table action.
// Ticks belong to the run, so they carry over to its next review. A part that is new starts
// unticked.

import { h } from "../lib/dom.js";
import { recall, remember } from "../memory.js";

const RUNS_REMEMBERED = 100;

const recallTicks = (runId) => new Map(recall("ticks")).get(runId);

function rememberTicks(runId, ticks) {
  const others = (recall("ticks") ?? []).filter(([id]) => id !== runId);
  remember("ticks", [[runId, ticks], ...others].slice(0, RUNS_REMEMBERED));
}

export class Choice {
  #runId;
  #partsOfAction = new Map();
  #identities = new Map(); // By part. A change's id differs between reviews, and this does not.
  #dropped = new Set();
  #boxes = [];
  #hasBoxes;
  onChange = () => {};

  constructor({ run_id, actions, changes, revision }) {
    this.#runId = run_id;
    const seen = new Map(); // New rows may share the key "<generated>", so they are numbered.
    for (const action of actions) {
      const roots = changes.filter((change) => change.action === action.id && !change.cause);
      const parts = action.divisible && roots.length ? roots : [action];
      this.#partsOfAction.set(
        action.id,
        parts.map(({ id }) => id),
      );
      for (const { id, op, table, key } of parts) {
        const name = JSON.stringify([action.id, op, table, key]);
        seen.set(name, (seen.get(name) ?? 0) + 1);
        this.#identities.set(id, `${name}${seen.get(name)}`);
      }
    }
    this.all = [...this.#identities.keys()];

    const earlier = recallTicks(run_id);
    const suspect = new Set(
      this.partsOf([...(revision?.added ?? []), ...(revision?.left_out ?? [])]),
    );
    const startsTicked = (id) => (earlier ? earlier[this.#identities.get(id)] : !suspect.has(id));
    this.#dropped = new Set(this.all.filter((id) => !startsTicked(id)));
    /** The parts that this reader has not seen in an earlier review of the run. */
    this.unseen = new Set(
      this.all.filter((id) => earlier && !(this.#identities.get(id) in earlier)),
    );
    this.#hasBoxes = this.all.length > 1 || this.#dropped.size > 0;
    this.#remember();
  }

  get kept() {
    return this.all.filter((id) => !this.#dropped.has(id));
  }

  /** The decision's `only`: nothing when all is ticked. */
  get only() {
    return this.#dropped.size ? this.kept : undefined;
  }

  /** The tick box for an action or change, if it can be left out on its own. */
  box(id, label) {
    const ofAction = this.#partsOfAction.get(id);
    const ids = this.#identities.has(id) ? [id] : ofAction?.length > 1 && ofAction;
    if (!ids || !this.#hasBoxes) return null;
    const onchange = () => this.#set(ids, box.checked);
    const box = h("input", { type: "checkbox", "aria-label": label, onchange });
    this.#boxes.push([box, ids]);
    return box;
  }

  /** Make the boxes show the choice. Call it once they are in their rows. */
  drawBoxes() {
    for (const [box, covered] of this.#boxes) {
      const kept = covered.filter((id) => !this.#dropped.has(id)).length;
      box.checked = kept === covered.length;
      box.indeterminate = kept > 0 && !box.checked;
      box.closest(".change, .action").classList.toggle("dropped", kept === 0);
    }
  }

  toggle(place) {
    const id = this.all[place];
    if (id && this.#boxes.length) this.#set([id], this.#dropped.has(id));
  }

  toggleAll() {
    if (this.#boxes.length) this.#set(this.all, this.#dropped.size > 0);
  }

  /** The parts that a decision's `only` stands for. */
  partsOf(only) {
    const named = only && new Set(only.flatMap((id) => this.#partsOfAction.get(id) ?? id));
    return this.all.filter((id) => !named || named.has(id));
  }

  /** Whether a decision's `only` stands for just what is ticked. */
  matches(only) {
    return String(this.partsOf(only)) === String(this.kept);
  }

  copy(only) {
    this.#dropped = new Set(this.all);
    this.#set(this.partsOf(only), true);
  }

  #set(ids, ticked) {
    for (const id of ids) this.#dropped[ticked ? "delete" : "add"](id);
    this.#remember();
    this.drawBoxes();
    this.onChange();
  }

  #remember() {
    const ticks = [...this.#identities].map(([id, identity]) => [identity, !this.#dropped.has(id)]);
    rememberTicks(this.#runId, { ...recallTicks(this.#runId), ...Object.fromEntries(ticks) });
  }
}
