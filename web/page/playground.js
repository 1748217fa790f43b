// `lab check` on a kernel in an editor: the reader's own, one from a link, or one of the book's.
import { loadButton, readFiles, saveFile } from "./archive.js";
import { button, commandInput, element, liveBox } from "./dom.js";
import { shared, stored } from "./drafts.js";
import { quickEngine } from "./engine.js";
import { holdsKernel, link } from "./links.js";
import EXAMPLE from "./playground.cu";
import * as store from "./store.js";
import { Workbench } from "./workbench.js";

/** @import { Draft } from "./drafts.js" */

/**
 * One line of flags serves the check and the trace, and each takes those that it knows.
 * @type {(file: string, code: Draft, flagsDraft: Pick<Draft, "read" | "write">, isTracing?: boolean) => { root: HTMLElement, bench: Workbench }}
 */
function checker(file, code, flagsDraft, isTracing = false) {
  const name = file.replace(/.*\//, "");
  const flags = commandInput("Flags", () => bench.check(), { value: flagsDraft.read(), placeholder: "--op sum --block 128" });
  const line = () => `lab check ${file} ${flags.value}`;
  flags.oninput = () => {
    flagsDraft.write(flags.value);
    bench.say();
  };

  store.watch(() => flags.value !== flagsDraft.read() && (flags.value = flagsDraft.read()));

  /** @type {Workbench} */
  const bench = new Workbench((text) => {
    const checked = bench.output.run("command", { line: line(), view: "check", files: { [file]: text } }, () => bench.check());
    // A kernel that does not run has nothing to draw, and its report says why.
    void checked.then((report) => isTracing && report && report.status < 2 && bench.command(line(), "trace"));
    return checked;
  });

  const trace = button("Trace", toggleTrace, { title: "Step through one block", ariaPressed: String(isTracing) });
  function toggleTrace() {
    isTracing = !isTracing;
    trace.ariaPressed = String(isTracing);
    void bench.check();
  }

  /** @type {(chosen: File[]) => Promise<void>} */
  async function load(chosen) {
    const [text] = Object.values(await readFiles(chosen));
    if (/\.zip$/i.test(chosen[0].name)) throw new Error("A workspace's zip file is loaded from the page of exercises. Nothing was changed.");
    if (text.includes("\0")) throw new Error(`${chosen[0].name} is not a text file. Nothing was changed.`);
    bench.replace(text, `This is ${chosen[0].name}.`);
  }

  const tools = [
    trace,
    button("Flags", () => bench.command(`lab ${isTracing ? "trace" : "check"} -h`), { title: "List the flags" }),
    bench.shareButton(() => link("playground.html", { code: bench.editor.text, flags: flags.value })),
    button("Download", () => saveFile(name, bench.editor.text)),
    ...loadButton({ accept: ".cu,.cuh,.cpp,.txt" }, "Put a file in the editor", (chosen) => load(chosen).catch((error) => bench.say(error.message))),
    button("Reset", () => bench.replace(code.original, "This is the original.")),
  ];
  const command = element("label", { className: "live-command" }, element("span", {}, `$ lab check ${name}`), flags);
  return { root: liveBox("live-bench", ...bench.layout(command, tools, [])), bench };
}

export function playground() {
  const file = "playground.cu";
  addEventListener("hashchange", () => location.reload());
  try {
    if (!holdsKernel()) return ownPlayground(file).root;
    const code = shared("code");
    const { root, bench } = checker(file, code, shared("flags"));
    bench.openShared(file, code, element("a", { href: "playground.html" }, "Your own playground"));
    return root;
  } catch (error) {
    const { root, bench } = ownPlayground(file);
    bench.say(/** @type {Error} */ (error).message, " This is your own playground.");
    return root;
  }
}

/** @type {(file: string) => ReturnType<typeof checker>} */
function ownPlayground(file) {
  const code = stored(`drafts/${file}`, EXAMPLE);
  const made = checker(file, code, stored(`drafts/${file}.flags`, "--op sum"));
  made.bench.open(file, code);
  return made;
}

/** For a `lab check` or `lab trace` of a file in a chapter. @type {(line: string) => Promise<HTMLElement>} */
export async function bookKernel(line) {
  const { file, text, flags } = await quickEngine.call("kernel", { line });
  const code = stored(`drafts/${file}`, text);
  let typed = flags;
  const { root, bench } = checker(file, code, { read: () => typed, write: (edited) => void (typed = edited) }, line.startsWith("lab trace"));
  bench.open(file, code, () => (bench.editor.holds(text) ? [] : ["This is your edit, so its report may differ from the book's. Reset brings the book's kernel back."]));
  if (!bench.output.isBusy) void bench.check();
  return root;
}
