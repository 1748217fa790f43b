// The exercises: a list, an editor, hints and a verdict, over the workspace in the browser.
import { loadButton, readFiles, saveWorkspace } from "./archive.js";
import { box, button, element, liveBox, prose, singleButton } from "./dom.js";
import { shared, stored } from "./drafts.js";
import { quickEngine } from "./engine.js";
import { fragment, holdsKernel, link } from "./links.js";
import * as store from "./store.js";
import { Workbench } from "./workbench.js";

/** @import { Action, Entry, Overview } from "./messages.js" */

const SIGNS = { passed: " ✓", edited: " (edited)", untouched: "" };

/** @type {(entry: Entry) => HTMLOptionElement} */
const option = ({ number, name, state, needs_terminal }) => new Option(`${number}. ${name}${SIGNS[state]}${needs_terminal ? " (in a terminal)" : ""}`, name);

export async function exercises() {
  /** @type {Overview["exercise"]} */
  let exercise;
  let shown = "";

  const chooser = element("select", { ariaLabel: "Exercise", onchange: () => go(chooser.value) });
  const score = element("span", { className: "live-score" });
  const brief = box("live-brief");
  const hint = singleButton("Hint", () => attempt(showHint));
  const solution = singleButton("Solution", () => bench.showAside("solution", { name: exercise.name }));
  const next = singleButton("Next exercise →", () => go(exercise.next ?? ""), { className: "live-button live-primary", hidden: true });
  const reset = button("Reset", () => attempt(startAgain));

  /** @type {Workbench} */
  const bench = new Workbench(async (source) => {
    const { name } = exercise;
    const isOwn = !holdsKernel();
    const report = await bench.output.run("judge", { name, source }, () => bench.check());
    const passed = report?.status === 0;
    // What nvcc has compiled and passed stays so, if this compiler cannot run it.
    if (isOwn && report?.was_run) await attempt(() => act({ judged: { source, passed } }, name));
    if (report) next.hidden = !(isOwn && passed && exercise.name === name && exercise.next);
    return report;
  });

  /** @type {(work: () => Promise<unknown>) => Promise<unknown>} */
  const attempt = (work) => work().catch((error) => bench.say(error.message));

  /** @type {(name: string) => void} */
  const go = (name) => void (location.hash = `exercise=${name}`);

  /** @type {(action: Action, name?: string | null) => Promise<Overview>} */
  async function act(action, name = exercise.name) {
    const overview = await store.update("exercise", { name, action });
    if (action === "open" || overview.exercise.name === exercise.name) show(overview);
    return overview;
  }

  /** @type {(overview: Overview) => void} */
  function show({ entries, exercise: latest }) {
    // Every edit leads here, and few change anything.
    const state = JSON.stringify([entries, latest]);
    if (state === shown) return;
    shown = state;
    exercise = latest;
    const parts = [...new Set(entries.map(({ part }) => part))].map((label) => {
      const within = entries.filter(({ part }) => part === label);
      return element("optgroup", { label }, ...within.map(option));
    });
    chooser.replaceChildren(...parts);
    chooser.value = exercise.name;
    score.textContent = `${entries.filter(({ state }) => state === "passed").length} of ${entries.length} passed`;

    const hints = exercise.hints.map((text, index) =>
      element("p", { className: "live-hint" }, element("b", {}, `Hint ${index + 1} of ${exercise.hint_count}. `), ...prose(text)),
    );
    brief.replaceChildren(element("h2", {}, ...prose(exercise.title)), element("p", {}, ...prose(exercise.task)), ...hints);
    const hasMoreHints = hints.length < exercise.hint_count;
    hint.ariaDisabled = String(!hasMoreHints);
    if (!hasMoreHints) brief.append(box("live-row", "That was the last hint.", solution));
    if (exercise.needs_terminal) {
      const how = prose(`, press Download, and in the unpacked folder run \`lab exercise watch ${exercise.name}\`. Load brings the result back.`);
      brief.append(element("p", { className: "live-notice" }, element("a", { href: "installation.html" }, "Install the lab"), ...how));
    }
  }

  async function open() {
    const linked = holdsKernel() && shared("code");
    await act("open", fragment().get("exercise"));
    next.hidden = true;
    reset.hidden = Boolean(linked);
    bench.refusal = exercise.needs_terminal ? "This exercise runs host code, so it needs a terminal, with nvcc on Linux or WSL." : "";
    if (linked) return bench.openShared(exercise.file, linked, element("a", { href: `#exercise=${exercise.name}` }, "Your own"));
    bench.open(exercise.file, stored(exercise.file, exercise.starter));
    // A link to a heading below the editor stays one.
    if (!document.getElementById(location.hash.slice(1))) history.replaceState(null, "", `#exercise=${exercise.name}`);
  }

  /** A faulty link still leads to the reader's own work. If that cannot be read, this fails too. */
  async function openAnyway() {
    try {
      await open();
    } catch (error) {
      history.replaceState(null, "", location.pathname);
      await open();
      bench.say(/** @type {Error} */ (error).message, " This is your own work.");
    }
  }

  async function showHint() {
    await act("hint");
    brief.lastElementChild?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  async function startAgain() {
    next.hidden = true;
    bench.replace(exercise.starter, "This is the starter.");
    await act("forget_hints");
  }

  /** @type {(chosen: File[]) => Promise<void>} */
  async function load(chosen) {
    const { summary, only } = await store.update("import", { incoming: await readFiles(chosen) });
    // Edits to a link's kernel are in the address, so Back must still lead there.
    history[holdsKernel() ? "pushState" : "replaceState"](null, "", `#exercise=${only ?? exercise.name}`);
    await open();
    bench.say(summary);
  }

  const save = async () => saveWorkspace(await quickEngine.call("export", { files: store.files() }));
  const share = bench.shareButton(() => link("practice.html", { exercise: exercise.name, code: bench.editor.text }));
  const heading = box(
    "live-row live-heading",
    chooser,
    score,
    button("Download", () => attempt(save), { title: "Save all your work as a workspace, to hand in or to keep" }),
    ...loadButton({ accept: ".zip,.cu", multiple: true }, "Load a workspace's zip file, or kernels from one", (chosen) => attempt(() => load(chosen))),
  );
  const root = liveBox("live-bench", ...bench.layout(heading, [hint, share, reset], [brief]));
  bench.output.verdict.after(next);

  await openAnyway();
  addEventListener("hashchange", () => attempt(openAnyway));
  store.watch(() => attempt(() => act("look")));
  return root;
}
