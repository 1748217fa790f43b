// Where an editor's text and its history live: in the reader's workspace, or with a shared link.
import * as links from "./links.js";
import * as store from "./store.js";

/**
 * @typedef {object} Draft
 * @property {string} original What it held before the reader's first edit.
 * @property {() => string} read
 * @property {(text: string) => void} write
 * @property {() => string[]} versions Oldest first.
 * @property {(text: string) => void} keep Adds a version, unless it is there.
 */

/** @type {(path: string, original: string) => Draft} */
export const stored = (path, original) => ({
  original,
  read: () => store.files()[path] ?? original,
  write: (text) => store.write([[path, text === original ? null : text]]),
  versions: () => store.versions(path),
  keep: (text) => void (text !== original && store.keep(path, text)),
});

/**
 * A part of the link that opened this page. Edits go back into the address, and versions into the
 * tab's history, so both survive a reload and leave the reader's own work alone.
 * @type {(part: links.Part) => Draft}
 */
export function shared(part) {
  let text = links.opened()[part] ?? "";
  /** @type {() => string[]} */
  const versions = () => history.state?.versions ?? [];
  return {
    original: versions()[0] ?? text,
    read: () => text,
    write(edited) {
      text = edited;
      history.replaceState(history.state, "", links.link("", { ...links.opened(), [part]: text }));
    },
    versions,
    keep: (version) => void (versions().includes(version) || history.replaceState({ versions: [...versions(), version] }, "")),
  };
}
