// Makes runs, and shows their progress and their reports.
import { box, button, element, prose } from "./dom.js";
import { runEngine } from "./engine.js";

/** @import { Watcher } from "./download.js" */
/** @import { Calls, Line, Progress, Report } from "./messages.js" */
/** @typedef {"command" | "judge" | "solution"} Run */

/** A run that has been overtaken gets this many milliseconds to end by itself, since stopping it also unloads the compiler. */
const PATIENCE = 2500;
const RUNNABLE = /^lab (run|trace|sweep|check|explain|diff) /;
/** A line of a table or of quoted code, which a phone must not wrap. */
const IN_COLUMNS = /\S {2}|^[\s\d]*\|/;
const NEEDS_TERMINAL = /\blab (exec|setup|exercise)\b|in a terminal|needs a terminal/;

/** @type {Output[]} */
const outputs = [];

/** Runs take turns, so one that is out of sight would hold up the rest. @type {(place: HTMLElement) => void} */
export const stopWithin = (place) => outputs.filter(({ body }) => place.contains(body)).forEach((output) => output.stop());

export class Output {
  #doing = element("span", { className: "live-doing", role: "status" });
  #bar = element("progress");
  /** What is under way. */
  progress = box("live-progress", this.#doing, this.#bar, button("Stop", () => this.stop()));
  /** The verdict, its reason and its counts, or a remark in their place. */
  verdict = element("div", { className: "live-verdict output", role: "status" });
  body = box("live-report");

  /** The work whose outcome is wanted. @type {AbortController | undefined} */
  #latest;
  /** All that has not ended. @type {Set<AbortController>} */
  #unfinished = new Set();
  #isLoading = false;
  #follow;

  /** @param {(line: string) => void} follow Runs a command that a report suggests. */
  constructor(follow) {
    this.#follow = follow;
    outputs.push(this);
    this.progress.hidden = true;
  }

  /**
   * Resolves to nothing if the run failed or was stopped, or if another was asked for meanwhile.
   * @type {<Name extends Run>(call: Name, detail: Calls[Name][0], again: () => unknown, patience?: number) => Promise<Report | undefined>}
   */
  async run(call, detail, again, patience) {
    const report = await this.watch((watcher) => runEngine.call(call, detail, watcher), again, patience);
    if (report) this.#show(report);
    return report;
  }

  /**
   * Shows the progress of any work. If it fails or is stopped, a button offers `again`.
   * @type {<T>(work: (watcher: Watcher) => Promise<T>, again: () => unknown, patience?: number) => Promise<T | undefined>}
   */
  async watch(work, again, patience = PATIENCE) {
    this.#overtake(patience);
    const own = (this.#latest = new AbortController());
    this.#unfinished.add(own);
    if (!this.#isLoading) this.#showProgress({ what: "running" });
    try {
      const outcome = await work({ signal: own.signal, onProgress: (progress) => this.#unfinished.has(own) && this.#showProgress(progress) });
      return own === this.#latest ? outcome : undefined;
    } catch (error) {
      if (own !== this.#latest) return undefined;
      if (own.signal.aborted) this.clear("Stopped.");
      else this.fail(/** @type {Error} */ (error));
      this.body.append(box("live-row", button("Try again", again)));
    } finally {
      this.#unfinished.delete(own);
      if (!this.#latest || own === this.#latest) this.#rest();
    }
  }

  get isBusy() {
    return this.#unfinished.size > 0;
  }

  stop() {
    this.#unfinished.forEach((work) => work.abort());
  }

  /** Forgets the report, and any run that is waiting or under way. */
  clear(remark = "") {
    this.#overtake(PATIENCE);
    this.#latest = undefined;
    this.#rest();
    this.body.replaceChildren();
    this.verdict.replaceChildren(remark);
  }

  /** @type {(error: Error) => void} */
  fail(error) {
    this.clear();
    this.body.append(element("p", { className: "live-alert", role: "alert" }, error.message), ...terminalNote(error.message));
  }

  /** Ends what is no longer wanted. A download goes on, since the next run will need it too. @type {(patience: number) => void} */
  #overtake(patience) {
    const [running, ...waiting] = this.#unfinished;
    waiting.forEach((work) => work.abort());
    const end = () => (this.#isLoading && this.#unfinished.has(running) ? setTimeout(end, PATIENCE) : running?.abort());
    setTimeout(end, patience);
  }

  #rest() {
    this.#isLoading &&= this.isBusy;
    this.progress.hidden = true;
    this.body.ariaBusy = this.verdict.ariaBusy = "false";
  }

  /** @type {(progress: Progress) => void} */
  #showProgress({ what, done, total, isLoading = false }) {
    this.#isLoading = isLoading;
    if (!this.#latest) return;
    this.progress.hidden = false;
    this.body.ariaBusy = this.verdict.ariaBusy = "true";
    const text = `${what[0].toUpperCase()}${what.slice(1)}…`;
    if (this.#doing.textContent !== text) this.#doing.textContent = text;
    if (total) Object.assign(this.#bar, { max: total, value: done });
    else this.#bar.removeAttribute("value");
  }

  /** @type {(report: Report) => void} */
  #show({ verdict, lines, picture }) {
    this.verdict.replaceChildren(...verdict.map((line) => element("p", {}, ...line.map(({ text, classes }) => element("span", { className: classes }, ...prose(text))))));
    this.body.replaceChildren();
    if (lines.length > 0) {
      const rows = lines.map((line) => element("span", { className: "output-line" }, ...this.#spans(line), "\n"));
      for (const row of rows) row.classList.toggle("live-sentence", !IN_COLUMNS.test(row.textContent ?? ""));
      const text = element("code", { className: "hljs output", tabIndex: 0 }, ...rows);
      this.body.append(element("pre", {}, text), ...terminalNote(text.textContent ?? ""));
    }
    if (picture) {
      // As a fragment, so that a stepper's script runs.
      const figure = document.createRange().createContextualFragment(picture).querySelector(".lab-figure");
      this.body.append(element("figure", {}, figure ?? ""));
    }
  }

  /** @type {(line: Line) => Node[]} */
  #spans(line) {
    return line.map(({ text, classes: className }) => {
      if (className !== "cyan" || !RUNNABLE.test(text)) return element("span", { className }, text);
      /** @type {(event: Event) => void} */
      const onclick = (event) => {
        event.preventDefault();
        this.#follow(text);
      };
      return element("a", { className, href: "", title: "Run this", onclick }, text);
    });
  }
}

/** The way on, for a text that asks for what a page lacks. @type {(text: string) => HTMLElement[]} */
function terminalNote(text) {
  if (!NEEDS_TERMINAL.test(text.replace(/\s+/g, " "))) return [];
  const link = element("a", { href: "installation.html" }, "install the lab");
  return [element("p", { className: "live-notice" }, "For what needs a terminal, ", link, " on your own computer.")];
}
