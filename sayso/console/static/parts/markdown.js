// A model's Markdown, readable and inert. It becomes only text and emphasis: a link shows its
// address and leads nowhere, and an image is never fetched.

import { h } from "../lib/dom.js";
import { table } from "./widgets.js";

const FENCE = /^\s*```/;
const HEADING = /^#{1,6}\s+/;
const BULLET = /^\s*[-*+]\s+/;
const NUMBERED = /^\s*(\d{1,9})[.)]\s+/;
const QUOTE = /^>\s?/;
const TABLE_ROW = /^\s*\|/;
const TABLE_RULE = /^[\s|:-]+$/;
// Each span is bounded, so that text full of stray marks is still read in linear time.
const INLINE = new RegExp(
  [
    /`(?<code>[^`]{1,500})`/,
    /\*\*(?<strong>[^*\s][^*]{0,500})\*\*/,
    /(?<![\w*])\*(?<em>[^*\s][^*]{0,500})(?<!\s)\*(?![\w*])/,
    /!?\[(?<label>[^[\]]{0,200})\]\((?<address>[^()\s]{1,500})\)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

function inline(text) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(INLINE)) {
    const { code, strong, em, label, address } = match.groups;
    parts.push(text.slice(end, match.index));
    if (code) parts.push(h("code", code));
    else if (strong) parts.push(h("strong", inline(strong)));
    else if (em) parts.push(h("em", inline(em)));
    else parts.push(label, " ", h("span.muted", `(${address})`));
    end = match.index + match[0].length;
  }
  return [parts, text.slice(end)];
}

const cells = (line) =>
  line
    .trim()
    .replace(/^\||\|$/g, "")
    .split("|")
    .map((cell) => cell.trim());

function drawTable([head, ...lines]) {
  const rows = lines
    .filter((line) => !TABLE_RULE.test(line))
    .map((line) => cells(line).map(inline));
  const headers = cells(head).map((name) => name.replaceAll("**", ""));
  return table("Table", headers, rows, "wide");
}

const without = (mark, line) => inline(line.replace(mark, ""));
const numbered = (line) => h("li", { value: line.match(NUMBERED)[1] }, without(NUMBERED, line));

/** For each kind of block, what its lines start with, and how a run of them is drawn. */
const BLOCKS = [
  [HEADING, (lines) => lines.map((line) => h("p", h("strong", without(HEADING, line))))],
  [
    BULLET,
    (lines) =>
      h(
        "ul",
        lines.map((line) => h("li", without(BULLET, line))),
      ),
  ],
  [NUMBERED, (lines) => h("ol", lines.map(numbered))],
  [
    QUOTE,
    (lines) =>
      h(
        "blockquote",
        lines.map((line) => h("p", without(QUOTE, line))),
      ),
  ],
  [TABLE_ROW, drawTable],
];

export function markdown(text) {
  const lines = text.split(/\r?\n/);
  const blocks = [];
  let place = 0;

  function takeWhile(fits) {
    const start = place;
    while (place < lines.length && fits(lines[place])) place++;
    return lines.slice(start, place);
  }

  while (place < lines.length) {
    const [mark, draw] = BLOCKS.find(([start]) => start.test(lines[place])) ?? [];
    if (FENCE.test(lines[place])) {
      place++;
      const code = takeWhile((line) => !FENCE.test(line));
      blocks.push(
        h(
          "pre",
          code.map((line) => h("div", line || " ")),
        ),
      );
      place++;
    } else if (mark) blocks.push(draw(takeWhile((line) => mark.test(line))));
    else if (lines[place++].trim()) blocks.push(h("p", inline(lines[place - 1])));
  }
  return h("div.prose.markdown", blocks);
}
