// An editor's earlier versions, each with a button that brings it back.
import { box, button, element } from "./dom.js";

/** @import { Draft } from "./drafts.js" */

/** The first line that tells a version from the present text. @type {(version: string, present: string) => string} */
function difference(version, present) {
  const known = new Set(present.split("\n").map((line) => line.trim()));
  const own = version.split("\n").find((line) => !known.has(line.trim()));
  return own?.trim() ?? (version === present ? "as in the editor" : "no line that the editor lacks");
}

/** @type {(draft: Draft, present: string, restore: (text: string) => void) => HTMLElement[]} */
export function historyList(draft, present, restore) {
  const versions = draft.versions().map((text, index) => {
    const lines = text.trimEnd().split("\n").length;
    const heading = element("summary", {}, element("b", {}, `Version ${index + 1}`), `, ${lines} ${lines === 1 ? "line" : "lines"}: `, element("code", {}, difference(text, present)));
    const back = button("Restore", () => restore(text), { ariaLabel: `Restore version ${index + 1}` });
    return box("live-version", element("details", {}, heading, element("pre", {}, element("code", { tabIndex: 0 }, text))), back);
  });
  const when = "One is kept before a reset, a load or a large deletion, and before you change what has passed or what you left last time.";
  return [element("h3", {}, "History"), element("p", {}, versions.length > 0 ? "Newest first. Restoring one keeps the present text here too." : `No earlier version yet. ${when}`), ...versions.reverse()];
}
