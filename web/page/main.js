// Makes the book live. A chapter needs no marker: each command that it prints is one.
//
// This file only adds buttons. The engine, the editor and the compiler load when they are wanted.
import { box, button, element, liveBox, withOwnKeys } from "./dom.js";
import { loadEngine } from "./engine.js";
import { Output, stopWithin } from "./output.js";
import { panel } from "./panel.js";

const LAB_COMMAND = /^lab (run|trace|sweep) ([\w-]+)(?: |$)/;
const FILE_COMMAND = /^lab (?:check|trace) \S+\.cu(?: |$)/;
const EXERCISE_COMMAND = /^lab exercise (?:watch|check|solution)(?: ([a-z][\w-]*)|$)/;
const NEEDS_TERMINAL = /^lab (exec|bench) |--device[ =]gpu|--source|--dump| -I| -- /;

/** A browser may remember that a module failed to load, until the page is reloaded. @type {<Module>(loading: Promise<Module>) => Promise<Module>} */
const editorModule = (loading) =>
  loading.catch(() => {
    throw new Error("The editor could not be loaded. Check the connection, and reload the page.");
  });

/** A place that shows the engine's download, or why that failed, and then what `make` makes. @type {(make: () => HTMLElement | Promise<HTMLElement>, needsEngine?: boolean) => HTMLElement} */
function livePart(make, needsEngine = true) {
  const output = new Output(() => {});
  const waiting = liveBox("live-waiting", output.verdict, output.progress, output.body);
  const place = box("live-place", waiting);
  async function start() {
    output.clear();
    const part = await output.watch(async (watcher) => (needsEngine && (await loadEngine(watcher)), make()), start);
    if (!part) return;
    const hasFocus = waiting.contains(document.activeElement);
    const heading = document.getElementById(location.hash.slice(1));
    const isAtHeading = heading && Math.abs(heading.getBoundingClientRect().top) < innerHeight / 4;
    place.replaceChildren(part);
    // Not every browser keeps its place when something above the view grows.
    if (isAtHeading) heading.scrollIntoView();
    if (hasFocus) show(place);
  }
  void start();
  return place;
}

/** Gives a live part the keys, and room on the screen. @type {(place: HTMLElement) => void} */
function show(place) {
  /** @type {HTMLElement} */ (place.firstElementChild).focus({ preventScroll: true });
  const { top, bottom } = place.getBoundingClientRect();
  if (top < 50 || top > innerHeight / 3 || bottom > innerHeight) place.scrollIntoView({ behavior: "smooth" });
}

/** A button that puts a live part in the place of `original`, and back. @type {(label: string, original: HTMLElement | null, make: Parameters<typeof livePart>[0]) => HTMLButtonElement} */
function launcher(label, original, make) {
  /** @type {HTMLElement | undefined} */
  let place;
  const toggle = button(label, () => {
    const isOpen = toggle.ariaExpanded !== "true";
    if (!place) toggle.parentElement?.before((place = livePart(make)));
    if (!place) return;
    place.hidden = !isOpen;
    original?.classList.toggle("live-replaced", isOpen);
    Object.assign(toggle, { ariaExpanded: String(isOpen), textContent: isOpen ? "Close" : label });
    if (isOpen) return show(place);
    stopWithin(place);
    if (toggle.getBoundingClientRect().top < 50) (original ?? toggle).scrollIntoView({ behavior: "smooth" });
  });
  toggle.ariaExpanded = "false";
  return toggle;
}

/** @type {(...controls: HTMLElement[]) => HTMLElement} */
const launchers = (...controls) => withOwnKeys(box("live-launcher", ...controls));

/** What a reader can do with one command of a block. Of several, each is named, and none hides the block. @type {(line: string, original: HTMLElement, isAlone: boolean) => HTMLElement[]} */
function offer(line, original, isAlone) {
  const replaced = isAlone ? original : null;
  const exercise = line.match(EXERCISE_COMMAND);
  if (exercise) {
    const href = `practice.html${exercise[1] ? `#exercise=${exercise[1]}` : ""}`;
    return [element("a", { className: "live-button", href }, "Do the exercise in this browser →")];
  }
  if (FILE_COMMAND.test(line)) {
    const make = async () => (await editorModule(import("./playground.js"))).bookKernel(line);
    return [launcher(isAlone ? "✎ Edit and run" : `✎ ${line}`, replaced, make)];
  }
  return [launcher(isAlone ? "▶ Change and run" : `▶ ${line}`, replaced, () => panel(line))];
}

/** @type {(original: HTMLElement, lines: string[]) => void} */
function offerAll(original, lines) {
  if (lines.some((line) => line.includes(" > "))) return;
  const possible = lines.filter((line) => !NEEDS_TERMINAL.test(line));
  const commands = possible.filter((line) => LAB_COMMAND.test(line) || FILE_COMMAND.test(line));
  const offered = [...commands, ...possible.filter((line) => EXERCISE_COMMAND.test(line)).slice(-1)];
  const controls = offered.flatMap((line) => offer(line, original, offered.length === 1));
  if (controls.length === 0 && possible.length < lines.length) {
    controls.push(element("a", { className: "live-elsewhere", href: "installation.html" }, "Needs a terminal"));
  }
  original.after(...controls.map((control) => launchers(control)));
}

function addButtons() {
  /** @type {string[]} */
  const all = [];
  for (const original of document.querySelectorAll("main pre, main figure")) {
    const caption = original.querySelector("figcaption > code:last-child")?.textContent;
    const typed = original.querySelector(":scope > code")?.textContent?.match(/(?<=^\$ ).*/gm);
    const lines = (caption ? [caption] : (typed ?? [])).map((line) => line.replace(/\s+#.*/, ""));
    offerAll(/** @type {HTMLElement} */ (original), lines);
    all.push(...lines);
  }
  // A lab's chapter is named after it, and ends with the whole lab to play with.
  const page = location.pathname.replace(/.*\/|\.html$/g, "");
  if (all.some((line) => line.match(LAB_COMMAND)?.[2] === page)) {
    const section = element(
      "section",
      { className: "live-invitation" },
      element("h2", {}, "Try it yourself"),
      element("p", {}, "Choose the defects, the length, the block size and the data. The result, the trace and the sweep follow."),
      launchers(launcher("▶ Open the lab", null, () => panel(`lab run ${page} --buggy`))),
    );
    const heading = document.querySelector("main #exercises");
    if (heading) heading.before(section);
    else document.querySelector("main")?.append(section);
  }
}

/** An editor beside its report needs the room. The next chapter has its contents back. */
function foldContents() {
  const anchor = /** @type {HTMLInputElement | null} */ (document.getElementById("mdbook-sidebar-toggle-anchor"));
  if (!anchor?.checked || innerWidth >= 1700) return;
  anchor.click();
  try {
    localStorage.setItem("mdbook-sidebar", "visible");
  } catch {
    // With no storage, mdBook has not remembered it either.
  }
}

/** @type {Record<string, () => HTMLElement>} */
const APPLICATIONS = {
  exercises: () => livePart(async () => (await editorModule(import("./exercises.js"))).exercises()),
  playground: () => livePart(async () => (await editorModule(import("./playground.js"))).playground(), false),
};

if (!/\/print(\.html)?$/.test(location.pathname)) {
  const place = /** @type {HTMLElement | null} */ (document.querySelector("[data-live]"));
  if (place) {
    document.documentElement.classList.add("live-wide");
    document.body.addEventListener("keydown", (event) => event.key.startsWith("Arrow") && event.stopPropagation());
    foldContents();
    place.replaceChildren(APPLICATIONS[String(place.dataset.live)]());
  } else {
    addButtons();
  }
}
