// CodeMirror, set up for CUDA, with findings on their lines.
import { defaultKeymap, history, historyKeymap, indentWithTab, undo } from "@codemirror/commands";
import { cpp } from "@codemirror/lang-cpp";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { forEachDiagnostic, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Annotation, EditorState } from "@codemirror/state";
import { Decoration, EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

/** @import { Underline } from "./messages.js" */

/** Marks a change that the reader did not type. */
const fromElsewhere = Annotation.define();

/** A byte order mark comes along when a whole file is pasted. @type {(text: string) => string} */
const plain = (text) => text.replaceAll("\uFEFF", "").replace(/\r\n?/g, "\n");

// Each finding's label follows its line, since a finger cannot hover.
const labels = EditorView.decorations.of(({ state }) => {
  /** @type {Map<number, import("@codemirror/lint").Diagnostic>} */
  const first = new Map();
  forEachDiagnostic(state, (diagnostic, from) => {
    const start = state.doc.lineAt(from).from;
    first.set(start, first.get(start) ?? diagnostic);
  });
  const lines = [...first].map(([start, { severity, source = "" }]) =>
    Decoration.line({ class: `live-found live-${severity}`, attributes: { "data-label": source } }).range(start),
  );
  return Decoration.set(lines, true);
});

export class Editor {
  #view = new EditorView();
  #extensions;

  /** @param {{ onEdit: (edit: { before: string, removed: number }) => void, onCheck: () => void }} listeners */
  constructor({ onEdit, onCheck }) {
    const check = () => (onCheck(), true);
    this.#extensions = [
      lineNumbers(),
      highlightSpecialChars(),
      history(),
      EditorView.lineWrapping,
      indentUnit.of("    "),
      indentOnInput(),
      bracketMatching(),
      cpp(),
      syntaxHighlighting(classHighlighter),
      labels,
      keymap.of([{ key: "Mod-Enter", run: check }, { key: "Mod-s", run: check }]),
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap, indentWithTab]),
      EditorView.contentAttributes.of({ "aria-label": "CUDA source. To leave with Tab, press Escape first." }),
      EditorView.updateListener.of(({ docChanged, transactions, changes, startState }) => {
        if (!docChanged || transactions.some((one) => one.annotation(fromElsewhere))) return;
        let removed = 0;
        changes.iterChangedRanges((from, to) => (removed += to - from));
        onEdit({ before: plain(startState.doc.toString()), removed });
      }),
    ];
  }

  get element() {
    return this.#view.dom;
  }

  get text() {
    return plain(this.#view.state.doc.toString());
  }

  get hasFocus() {
    return this.#view.hasFocus;
  }

  /** @type {(text: string) => boolean} */
  holds(text) {
    return plain(text) === this.text;
  }

  undo() {
    undo(this.#view);
  }

  /** Starts on another file, with no history. @type {(text: string) => void} */
  open(text) {
    this.#view.setState(EditorState.create({ doc: text, extensions: this.#extensions }));
    this.#view.scrollDOM.scrollTo(0, 0);
  }

  /** Replaces the text in a way that can be undone. @type {(text: string) => void} */
  replace(text) {
    const { state } = this.#view;
    const changes = { from: 0, to: state.doc.length, insert: text };
    this.#view.dispatch({ changes, annotations: fromElsewhere.of(true) });
    this.underline([]);
  }

  /** @type {(underlines: Underline[]) => void} */
  underline(underlines) {
    const { state } = this.#view;
    const diagnostics = underlines
      .filter(({ line }) => line <= state.doc.lines)
      .map(({ line, from, to, severity, label, message }) => {
        const { from: start, length } = state.doc.line(line);
        return { from: start + Math.min(from, length), to: start + Math.min(to, length), severity, message, source: label };
      });
    this.#view.dispatch(setDiagnostics(state, diagnostics));
    // A reader who is typing must not be moved.
    if (diagnostics.length > 0 && !this.#view.hasFocus) {
      const { scrollDOM } = this.#view;
      scrollDOM.scrollTop = this.#view.lineBlockAt(diagnostics[0].from).top - scrollDOM.clientHeight / 2;
    }
  }
}
