// Which groups and rows of a paged review are ticked. The panel uses it as it uses a `Choice`.

import { h } from "../lib/dom.js";

export class BulkChoice {
  #actions;
  #parts; // Each is a group that can be left out alone, or a whole action.
  #dropped;
  #without = new Map(); // These rows are unticked in a ticked group. Each maps to its group's id.
  #with = new Map(); // These rows are ticked in an unticked group.
  #boxes = [];
  unseen = new Set();
  onChange = () => {};

  constructor({ actions, summary }) {
    this.#actions = actions;
    this.#parts = actions.flatMap(({ id, divisible }) => {
      const own = summary.groups.filter((group) => group.action === id && !group.follows);
      if (divisible && own.length) return own;
      return { id, action: id, count: sum(own) || 1, left_out: own.some((g) => g.left_out) };
    });
    this.#dropped = new Set(this.#parts.filter((part) => part.left_out).map(({ id }) => id));
    this.all = { length: sum(this.#parts) };
  }

  get kept() {
    const ticked = this.#parts.filter(({ id }) => !this.#dropped.has(id));
    return { length: sum(ticked) - this.#without.size + this.#with.size };
  }

  /** The decision's `only`, spelled as the server spells it: nothing when all is ticked. */
  get only() {
    if (!this.#dropped.size && !this.#without.size) return undefined;
    const named = this.#actions.flatMap(({ id: action }) => {
      const own = this.#parts.filter((part) => part.action === action).map(({ id }) => id);
      if (own.every((id) => this.#state(id) === true)) return action;
      const ticked = own.filter((id) => !this.#dropped.has(id));
      return ticked.flatMap((id) => [id, ...rowsIn(this.#without, id).map((row) => `-${row}`)]);
    });
    return [...named, ...this.#with.keys()];
  }

  /** The tick box for a group, or for an action that is not split into groups. */
  box(id, label) {
    if (!this.#parts.some((part) => part.id === id)) return null;
    return this.#box(label, () => this.#state(id), (ticked) => this.#set([id], ticked));
  }

  rowBox(id, group, label) {
    if (!this.#parts.some((part) => part.id === group)) return null;
    const state = () => (this.#dropped.has(group) ? this.#with.has(id) : !this.#without.has(id));
    return this.#box(label, state, (ticked) => {
      const isDropped = this.#dropped.has(group);
      const exceptions = isDropped ? this.#with : this.#without;
      if (ticked === isDropped) exceptions.set(id, group);
      else exceptions.delete(id);
      this.#changed();
    });
  }

  drawBoxes() {
    for (const [box, state] of this.#boxes) {
      [box.checked, box.indeterminate] = [state() === true, state() === null];
      box.closest(".change, .action")?.classList.toggle("dropped", state() === false);
    }
  }

  toggle(place) {
    const id = this.#parts[place]?.id;
    if (id) this.#set([id], this.#state(id) !== true);
  }

  toggleAll() {
    const ids = this.#parts.map(({ id }) => id);
    this.#set(ids, Boolean(this.only));
  }

  /** How many rows a decision's `only` stands for. */
  partsOf(only) {
    if (!only) return this.all;
    const [named, rows] = this.#read(only);
    const taken = rows.filter((id) => id.startsWith("-")).length;
    return { length: sum(named) + rows.length - 2 * taken };
  }

  matches(only) {
    return String(only?.toSorted()) === String(this.only?.toSorted());
  }

  copy(only) {
    const [named, rows] = only ? this.#read(only) : [this.#parts, []];
    this.#dropped = new Set(this.#parts.filter((p) => !named.includes(p)).map(({ id }) => id));
    this.#with = new Map(rows.filter((id) => !id.startsWith("-")).map((id) => [id, null]));
    this.#without.clear();
    let group; // The server lists the rows that it takes out of a group right after that group.
    for (const id of only ?? []) {
      if (id.startsWith("-")) this.#without.set(id.slice(1), group);
      else group = id;
    }
    this.#changed();
  }

  #read(only) {
    const known = new Set(this.#parts.flatMap(({ id, action }) => [id, action]));
    const named = this.#parts.filter(({ id, action }) => only.includes(id) || only.includes(action));
    return [named, only.filter((id) => !known.has(id))];
  }

  /** This is null if only some of the part's rows are ticked. */
  #state(id) {
    const isDropped = this.#dropped.has(id);
    return rowsIn(isDropped ? this.#with : this.#without, id).length ? null : !isDropped;
  }

  #box(label, state, set) {
    const onchange = () => set(box.checked);
    const box = h("input", { type: "checkbox", "aria-label": label, onchange });
    this.#boxes.push([box, state]);
    return box;
  }

  #set(ids, ticked) {
    for (const id of ids) {
      this.#dropped[ticked ? "delete" : "add"](id);
      for (const rows of [this.#with, this.#without]) {
        for (const row of [...rowsIn(rows, id), ...rowsIn(rows, null)]) rows.delete(row);
      }
    }
    this.#changed();
  }

  #changed() {
    this.drawBoxes();
    this.onChange();
  }
}

const sum = (parts) => parts.reduce((total, { count }) => total + count, 0);
const rowsIn = (rows, group) => [...rows.keys()].filter((id) => rows.get(id) === group);
