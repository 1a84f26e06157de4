// The list of keyboard shortcuts, and this browser's preferences.

import { h } from "../lib/dom.js";
import { prefer, preference } from "../lib/preferences.js";
import { openDialog } from "./dialog.js";
import { button, field, select, tickBox } from "./widgets.js";

const INBOX_KEYS = [
  ["j k", "Next or previous review"],
  ["a", "Approve what is ticked"],
  ["n", "Approve with a note"],
  ["r", "Reject"],
  ["e", "Edit the request"],
  ["1–9", "Tick or untick that row"],
  ["x", "Tick all, or none"],
  ["o", "Open the run's page"],
];
const THEMES = [
  ["system", "As the system"],
  ["light", "Light"],
  ["dark", "Dark"],
];

export function applyTheme() {
  document.documentElement.dataset.theme = preference("theme") ?? "system";
}

const keyList = (title, lines) =>
  h(
    "section.stack",
    h("h3", title),
    h(
      "dl.facts",
      lines.map(([keys, meaning]) =>
        h(
          "div",
          h(
            "dt",
            keys.split(" ").map((key) => h("kbd", key)),
          ),
          h("dd", meaning),
        ),
      ),
    ),
  );

export function openHelp(pages) {
  const theme = select(THEMES);
  theme.value = preference("theme") ?? "system";
  theme.onchange = () => {
    prefer("theme", theme.value);
    applyTheme();
  };
  const enabled = h("input", { type: "checkbox", checked: preference("shortcuts") !== "off" });
  enabled.onchange = () => prefer("shortcuts", enabled.checked ? "on" : "off");
  const anywhere = [
    ...pages.map(({ key, title }) => [`g ${key}`, title]),
    ["/", "Search"],
    ["?", "This help"],
  ];
  const dialog = openDialog(
    "Shortcuts and preferences",
    h("div.help", keyList("In the inbox", INBOX_KEYS), keyList("Anywhere", anywhere)),
    tickBox("Use single-key shortcuts", enabled),
    h(
      "div.row.split",
      field("Theme", theme),
      button("Close", () => dialog.close()),
    ),
  );
}
