// Which parts of a review are ticked. A part is a whole action, or one row of a table action.

import { h } from "../lib/dom.js";

export class Choice {
  #parts = new Map(); // by action id
  #dropped = new Set();
  #boxes = [];
  onChange = () => {};

  constructor({ actions, changes }) {
    for (const action of actions) {
      const roots = changes.filter((change) => change.action === action.id && !change.cause);
      const splits = action.divisible && roots.length > 1;
      this.#parts.set(action.id, splits ? roots.map((change) => change.id) : [action.id]);
    }
    this.all = [...this.#parts.values()].flat();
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
    const ids = this.#parts.get(id) ?? (this.all.includes(id) && [id]);
    if (!ids || this.all.length < 2) return null;
    const onchange = () => this.#set(ids, box.checked);
    const box = h("input", { type: "checkbox", checked: true, "aria-label": label, onchange });
    this.#boxes.push([box, ids]);
    return box;
  }

  toggle(place) {
    const id = this.all[place];
    if (id && this.all.length > 1) this.#set([id], this.#dropped.has(id));
  }

  toggleAll() {
    if (this.all.length > 1) this.#set(this.all, this.#dropped.size > 0);
  }

  /** The parts that someone else's `only` stands for. */
  partsOf(only) {
    const named = only?.flatMap((id) => this.#parts.get(id) ?? id);
    return this.all.filter((id) => !named || named.includes(id));
  }

  copy(only) {
    this.#dropped = new Set(this.all);
    this.#set(this.partsOf(only), true);
  }

  #set(ids, ticked) {
    for (const id of ids) this.#dropped[ticked ? "delete" : "add"](id);
    for (const [box, covered] of this.#boxes) {
      const kept = covered.filter((id) => !this.#dropped.has(id)).length;
      box.checked = kept === covered.length;
      box.indeterminate = kept > 0 && !box.checked;
      box.closest(".change, .action").classList.toggle("dropped", kept === 0);
    }
    this.onChange();
  }
}
