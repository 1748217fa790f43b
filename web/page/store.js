// The reader's work: a workspace, kept in the browser as one entry for each file.
//
// The format is the workspace's own, and `lab-workspace.json` gives its version. Each edit is
// written at once, and other tabs follow it. What cannot be written is held in memory, and reported.
import { element } from "./dom.js";
import { quickEngine } from "./engine.js";

/** @import { Calls, Files, Writes } from "./messages.js" */

const PREFIX = "reduction-lab/";

/** @type {Map<string, string | null>} */
const unsaved = new Map();
/** @type {HTMLElement[]} */
const alerts = [];
/** @type {(() => void)[]} */
const onOwnWrites = [];

/** @type {() => Files} */
export function files() {
  /** @type {Map<string, string | null>} */
  const all = new Map();
  try {
    for (const [key, text] of Object.entries(localStorage)) {
      if (key.startsWith(PREFIX)) all.set(key.slice(PREFIX.length), text);
    }
  } catch {
    // The browser forbids storage. The first write says so.
  }
  unsaved.forEach((text, path) => all.set(path, text));
  return Object.fromEntries([...all].flatMap(([path, text]) => (text === null ? [] : [[path, text]])));
}

/** Writes in order and stops at a failure, so that no file is replaced before its backup is safe. @type {(writes: Writes) => void} */
export function write(writes) {
  for (const [path, text] of writes) {
    unsaved.delete(path);
    unsaved.set(path, text);
  }
  let problem = "";
  try {
    for (const [path, text] of unsaved) {
      if (text === null) localStorage.removeItem(PREFIX + path);
      else localStorage.setItem(PREFIX + path, text);
      unsaved.delete(path);
    }
  } catch (error) {
    const why = /** @type {Error} */ (error).name === "QuotaExceededError" ? "is full" : "is turned off";
    problem = `Your latest work is not saved: this browser's storage ${why}. Download it, or copy a link to it, before you leave.`;
  }
  for (const alert of alerts) {
    alert.textContent = problem;
    alert.hidden = !problem;
  }
  // Later, so that a backup and the edit that follows it are seen as one.
  onOwnWrites.forEach((listener) => queueMicrotask(listener));
}

/** As on disk, the versions of `sum.cu` are `backups/sum.1.cu` and so on. @type {(path: string, number: number) => string} */
const backup = (path, number) => `backups/${path.replace(/^drafts\//, "").replace(/(\.\w+)?$/, `.${number}$1`)}`;

/** The numbers and texts of a file's versions, oldest first. @type {(path: string) => [number, string][]} */
function backups(path) {
  /** @type {[number, string][]} */
  const found = [];
  for (const [name, text] of Object.entries(files())) {
    const number = Number(name.match(/\.(\d+)(\.\w+)?$/)?.[1]);
    if (name === backup(path, number)) found.push([number, text]);
  }
  return found.sort(([one], [other]) => one - other);
}

/** @type {(path: string) => string[]} */
export const versions = (path) => backups(path).map(([, text]) => text);

/** Adds to a file's versions, unless the text is among them. @type {(path: string, text: string) => void} */
export function keep(path, text) {
  const known = backups(path);
  if (known.every(([, version]) => version !== text)) write([[backup(path, (known.at(-1)?.[0] ?? 0) + 1), text]]);
}

/** An element that says so when work cannot be saved. */
export function storageAlert() {
  const alert = element("p", { className: "live-alert", role: "alert", hidden: true });
  alerts.push(alert);
  return alert;
}

/**
 * Has the engine work out changes from the files, again if the files changed meanwhile, and writes them.
 * @type {<Name extends "exercise" | "import">(call: Name, detail: Omit<Calls[Name][0], "files">) => Promise<Calls[Name][1]>}
 */
export async function update(call, detail) {
  for (;;) {
    const before = files();
    const reply = await quickEngine.call(call, /** @type {any} */ ({ ...detail, files: before }));
    const now = files();
    if (reply.written.every(([path]) => before[path] === now[path])) {
      reply.kept.forEach(([path, text]) => keep(path, text));
      if (reply.written.length > 0) write(reply.written);
      return reply;
    }
  }
}

/** Calls `listener` when a file may have changed, in this page or another tab. @type {(listener: () => void) => void} */
export function watch(listener) {
  onOwnWrites.push(listener);
  addEventListener("storage", ({ key }) => (key === null || key.startsWith(PREFIX)) && listener());
  // A page that comes back from the history has missed those events.
  addEventListener("pageshow", ({ persisted }) => persisted && listener());
}

addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());
