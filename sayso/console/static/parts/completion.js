// Completing a request while it is typed, with the names of tables and columns and with examples.

import { fill, h, randomId } from "../lib/dom.js";

const MAX_OPTIONS = 5;
const LONGEST_NAME = 3; // words

/** Each option is {label, text}, where `text` is the whole request once the option is taken. */
function optionsFor(typed, { examples, tables, actions }) {
  const lower = typed.toLowerCase();
  const starts = [...lower.matchAll(/\S+/g)].map(({ index }) => index).slice(-LONGEST_NAME);
  const mentioned = tables.filter(({ name }) =>
    lower.includes(name.toLowerCase().replace(/s$/, "")),
  );
  const names = [
    ...mentioned.flatMap(({ columns }) => columns),
    ...[...tables, ...actions].map(({ name }) => name),
    ...(mentioned.length ? [] : tables.flatMap(({ columns }) => columns)),
  ];
  const byName = starts.flatMap((start) => {
    const begun = lower.slice(start);
    const fits = (name) =>
      begun.length > 1 && name.length > begun.length && name.toLowerCase().startsWith(begun);
    return names
      .filter(fits)
      .map((name) => ({ label: name, text: `${typed.slice(0, start)}${name} ` }));
  });
  const sentences = [
    ...examples,
    ...tables.flatMap((table) => table.examples),
    ...actions.map(({ example }) => example),
  ];
  const bySentence = sentences
    .filter(
      (sentence) =>
        lower.trim() && sentence?.length > lower.length && sentence.toLowerCase().startsWith(lower),
    )
    .map((sentence) => ({ label: sentence, text: sentence }));
  const distinct = new Map([...byName, ...bySentence].map((option) => [option.label, option]));
  return [...distinct.values()].slice(0, MAX_OPTIONS);
}

/** A list of options for a text area. The arrows choose one, and Tab or Enter takes it. */
export function completion(input, suggestions) {
  const list = h("ul.completions", {
    id: randomId(),
    role: "listbox",
    "aria-label": "Completions",
    hidden: true,
  });
  let [options, chosen] = [[], -1];
  input.ariaAutoComplete = "list";
  input.setAttribute("aria-controls", list.id);

  function show(next, place = -1) {
    [options, chosen] = [next, place];
    const item = (option, index) =>
      h(
        "li",
        {
          id: `${list.id}-${index}`,
          role: "option",
          "aria-selected": String(index === chosen),
          onmousedown: (event) => take(option, event),
        },
        option.label,
      );
    fill(list, options.map(item)).hidden = !options.length;
    if (chosen < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${list.id}-${chosen}`);
  }

  function take({ text }, event) {
    event.preventDefault();
    input.value = text;
    input.dispatchEvent(new Event("input"));
  }

  function onKey(event) {
    if (!options.length || event.isComposing || event.shiftKey) return;
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) {
      event.preventDefault();
      show(options, (Math.max(chosen, by < 0 ? 0 : -1) + by + options.length) % options.length);
    } else if (event.key === "Escape") list.close();
    else if (event.key === "Tab") take(options[Math.max(chosen, 0)], event);
    else if (event.key === "Enter" && chosen >= 0) take(options[chosen], event);
  }

  list.close = () => show([]);
  input.addEventListener("keydown", onKey);
  input.addEventListener("blur", list.close);
  input.addEventListener("input", () => {
    const isAtEnd = input.selectionStart === input.value.length;
    show(isAtEnd ? optionsFor(input.value, suggestions()) : []);
  });
  return list;
}
