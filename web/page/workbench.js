// An editor whose text is saved and checked as it changes.
import { box, button, element, textInput } from "./dom.js";
import { Editor } from "./editor.js";
import { historyList } from "./history.js";
import * as links from "./links.js";
import { Output } from "./output.js";
import * as store from "./store.js";

/** @import { Draft } from "./drafts.js" */
/** @import { Calls, Report } from "./messages.js" */
/** @import { Run } from "./output.js" */

/** Milliseconds of quiet after which an edit is checked. */
const PAUSE = 700;
/** One edit that takes away this many characters is a large deletion. */
const LARGE = 80;

/** Once the compiler is here, a file can be checked as it opens. */
let hasCompiled = false;

export class Workbench {
  editor = new Editor({ onEdit: (edit) => this.#edited(edit), onCheck: () => this.check() });
  output = new Output((line) => this.command(line));
  /** For a trace, a solution or what a report's commands print, so that the report stays. */
  aside = new Output((line) => this.command(line));
  checkButton = button("Check", () => this.check(), { className: "live-button live-primary", title: "Ctrl+Enter" });
  /** Why it cannot be checked here, if that is so. */
  refusal = "";

  /** What the last action did. It goes at the next edit. */
  #notice = element("p", { className: "live-notice", role: "status", hidden: true });
  /** Whose text this is, where that is not the reader's usual work. */
  #origin = element("p", { className: "live-notice", hidden: true });
  #history = element("section", { className: "live-history", ariaLabel: "History", hidden: true });
  #historyButton = button("History", () => this.#toggleHistory(), { ariaExpanded: "false", title: "Earlier versions" });

  #file = "";
  /** @type {Draft | undefined} */
  #draft;
  /** @type {() => (Node | string)[]} */
  #describeOrigin = () => [];
  /** Whether the text is one to keep before it is edited. */
  #isMilestone = true;
  /** The text of the latest check, if that passed. @type {string | undefined} */
  #passed;
  #pause = 0;
  #judge;

  /** @param {(text: string) => Promise<Report | undefined>} judge Runs the check, on `output`. */
  constructor(judge) {
    this.#judge = judge;
    store.watch(() => this.reload());
  }

  /** @type {(heading: Node, tools: Node[], above: Node[]) => HTMLElement[]} */
  layout(heading, tools, above) {
    const undo = button("Undo", () => this.editor.undo(), { title: "Ctrl+Z" });
    const { output, aside } = this;
    return [
      box("live-top", heading, box("live-row", this.checkButton, ...tools, undo, this.#historyButton)),
      store.storageAlert(),
      this.#origin,
      this.#notice,
      box(
        "live-panes",
        box("live-summary", output.verdict, output.progress),
        this.editor.element,
        box("live-results", this.#history, ...above, aside.progress, aside.body, output.body),
      ),
    ];
  }

  /** @type {(file: string, draft: Draft, describeOrigin?: () => (Node | string)[]) => void} */
  open(file, draft, describeOrigin = () => []) {
    clearTimeout(this.#pause);
    this.#file = file;
    this.#draft = draft;
    this.#describeOrigin = describeOrigin;
    this.#isMilestone = true;
    this.#passed = undefined;
    this.editor.open(draft.read());
    this.say();
    this.#refresh();
    this.aside.clear();
    this.output.clear(this.refusal || "Edit the kernel, or press Check.");
    this.checkButton.hidden = Boolean(this.refusal);
    if (hasCompiled) void this.check();
  }

  /** Opens the kernel in the page's link. `own` is where the reader's is. @type {(file: string, draft: Draft, own: HTMLElement) => void} */
  openShared(file, draft, own) {
    const doubt = links.opened().isDoubtful ? [element("b", {}, " The link may have been cut short: if the kernel is not whole, ask for it again.")] : [];
    this.open(file, draft, () => ["This kernel came in a link. ", own, " is as you left it.", ...doubt]);
  }

  /** Follows a change that was made to the draft elsewhere. */
  reload() {
    const text = this.#draft?.read();
    if (text !== undefined && !this.editor.holds(text)) {
      this.editor.replace(text);
      this.#isMilestone = true;
      this.say();
      this.output.clear(this.refusal || "The file has changed. Press Check.");
    }
    this.#refresh();
  }

  /** Puts other text in the editor, and the present text in the history. @type {(text: string, remark: string) => void} */
  replace(text, remark) {
    const isNew = !this.editor.holds(text);
    if (isNew) this.#draft?.keep(this.editor.text);
    this.#draft?.write(text);
    this.reload();
    this.say(isNew ? `${remark} History has what was here.` : remark);
    if (hasCompiled) void this.check();
  }

  async check() {
    clearTimeout(this.#pause);
    if (this.refusal) return;
    this.aside.clear();
    const { text } = this.editor;
    const report = await this.#judge(text);
    hasCompiled ||= Boolean(report);
    if (report && text === this.editor.text) {
      this.editor.underline(report.underlines);
      // An answer that is being polished passes at every pause. The first and the last are kept.
      const hasPassed = report.status === 0;
      this.#isMilestone ||= hasPassed && !this.#passed;
      if (!hasPassed && this.#passed && this.#passed !== text) this.#draft?.keep(this.#passed);
      this.#passed = hasPassed ? text : undefined;
    }
  }

  /** Shows a remark above the editor, or none. @type {(...parts: (Node | string)[]) => void} */
  say(...parts) {
    this.#notice.replaceChildren(...parts);
    this.#notice.hidden = parts.length === 0;
  }

  /** @type {(link: () => string) => HTMLElement} */
  shareButton(link) {
    return button("Share", async () => {
      const address = textInput("Link", { value: link(), readOnly: true });
      // Plain HTTP has no clipboard, so the link is shown as well.
      const isCopied = await navigator.clipboard?.writeText(address.value).then(() => true, () => false);
      this.say(isCopied ? "Copied. The link holds this kernel as it is now." : "This link holds the kernel as it is now.", address);
      address.select();
    });
  }

  /** Shows something above the report. @type {<Name extends Run>(call: Name, detail: Calls[Name][0]) => Promise<void>} */
  async showAside(call, detail) {
    const report = await this.aside.run(call, detail, () => this.showAside(call, detail));
    if (report && !this.editor.hasFocus) this.aside.body.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  /** @type {(line: string, view?: string) => void} */
  command(line, view) {
    void this.showAside("command", { line, view, files: { [this.#file]: this.editor.text } });
  }

  /** @type {(edit: { before: string, removed: number }) => void} */
  #edited({ before, removed }) {
    const { text } = this.editor;
    const draft = /** @type {Draft} */ (this.#draft);
    if (before.trim() && (this.#isMilestone || removed >= LARGE)) draft.keep(before);
    draft.write(text);
    this.#isMilestone = false;
    this.say();
    this.#refresh();
    clearTimeout(this.#pause);
    this.#pause = window.setTimeout(() => this.check(), PAUSE);
  }

  #toggleHistory() {
    this.#history.hidden = !this.#history.hidden;
    this.#historyButton.ariaExpanded = String(!this.#history.hidden);
    this.#refresh();
    if (!this.#history.hidden) this.#history.scrollIntoView({ block: "nearest" });
  }

  #refresh() {
    const origin = this.#describeOrigin();
    this.#origin.replaceChildren(...origin);
    this.#origin.hidden = origin.length === 0;
    if (this.#draft && !this.#history.hidden) {
      this.#history.replaceChildren(...historyList(this.#draft, this.editor.text, (text) => this.replace(text, "Restored.")));
    }
  }
}
