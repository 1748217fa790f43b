// An editor's earlier versions, each with a button that brings it back.
import { box, button, element } from "./dom.js";

/** @import { Draft } from "./drafts.js" */

/** The first line that one text has more often than another. @type {(text: string, other: string) => string | undefined} */
function extraLine(text, other) {
  const [lines, unmatched] = [text, other].map((whole) => whole.split("\n").map((line) => line.trim()).filter(Boolean));
  for (const line of lines) {
    const at = unmatched.indexOf(line);
    if (at < 0) return line;
    unmatched.splice(at, 1);
  }
}

/** What tells a version from the present text. @type {(version: string, present: string) => (Node | string)[]} */
function difference(version, present) {
  const [own, lacked] = [extraLine(version, present), extraLine(present, version)];
  if (own) return [element("code", {}, own)];
  if (lacked) return ["without ", element("code", {}, lacked)];
  return [version === present ? "as in the editor" : "the same lines, in another order or spacing"];
}

/** @type {(draft: Draft, present: string, restore: (text: string) => void) => HTMLElement[]} */
export function historyList(draft, present, restore) {
  const versions = draft.versions().map((text, index) => {
    const lines = text.trimEnd().split("\n").length;
    const heading = element("summary", {}, element("b", {}, `Version ${index + 1}`), `, ${lines} ${lines === 1 ? "line" : "lines"}: `, ...difference(text, present));
    const back = button("Restore", () => restore(text), { ariaLabel: `Restore version ${index + 1}` });
    return box("live-version", element("details", {}, heading, element("pre", {}, element("code", { tabIndex: 0 }, text))), back);
  });
  const when = "One is kept before a reset, a load or a large deletion, and before you change what has passed or what you left last time.";
  return [element("h3", {}, "History"), element("p", {}, versions.length > 0 ? "Newest first. Restoring one keeps the present text here too." : `No earlier version yet. ${when}`), ...versions.reverse()];
}
