// Links that download what an audit search finds.

import { account, address } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { can } from "../session.js";

const FORMATS = { values: "Export changed values", csv: "Export CSV", jsonl: "Export JSONL" };

/** `search()` gives the filters. It is read at the click, so what was just typed counts. */
export function exportLinks(search, formats = Object.keys(FORMATS)) {
  function link(format) {
    const aim = () => (element.href = address("v1/audit/export", { ...search(), format, account }));
    const element = h(
      "a.button",
      { download: true, onclick: aim, onpointerdown: aim },
      FORMATS[format],
    );
    aim();
    return element;
  }

  const seesValues = can("approve") || can("audit");
  return formats.filter((format) => seesValues || format !== "values").map(link);
}
