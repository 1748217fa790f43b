// What the page and the engine say to each other. web/src has the other side.

/** Text by its path. */
export type Files = Record<string, string>;
export type Line = { text: string; classes: string }[];

/** An underline in the editor. Lines count from 1, and columns in UTF-16 units from 0. */
export interface Underline {
  line: number;
  from: number;
  to: number;
  severity: "error" | "warning" | "info";
  label: string;
  message: string;
}

export interface Report {
  /** As the command's exit status. */
  status: number;
  /** Whether an answer went through its exercise's trials. */
  was_run: boolean;
  /** The verdict, its reason and any counts, where there is one. */
  verdict: Line[];
  lines: Line[];
  /** Markup, in which the engine has escaped all users' text. */
  picture: string | null;
  underlines: Underline[];
}

export interface Field {
  name: string;
  label: string;
  value: string;
  placeholder: string;
  options: [value: string, label: string][];
}

export type PanelChange = { line: string } | { view: string } | { field: [name: string, value: string] };

export interface Form {
  state: object;
  line: string;
  fields: Field[];
}

export interface Entry {
  name: string;
  number: number;
  part: string;
  state: "untouched" | "edited" | "passed";
  needs_terminal: boolean;
}

export interface Overview {
  entries: Entry[];
  exercise: {
    name: string;
    file: string;
    title: string;
    task: string;
    starter: string;
    hints: string[];
    hint_count: number;
    needs_terminal: boolean;
    next: string | null;
  };
}

export type Action =
  | "look"
  | "open"
  | "hint"
  | "forget_hints"
  | { judged: { source: string; passed: boolean } };

/** Files to write, in order. A null text removes the file. */
export type Writes = [path: string, text: string | null][];

export interface Changes {
  /** Texts to add to the history of a file, before anything is written. */
  kept: [path: string, text: string][];
  written: Writes;
}

/** Each request, and its reply. */
export interface Calls {
  command: [{ line: string; view?: string; files?: Files }, Report];
  panel: [{ state?: object; change: PanelChange }, Form];
  kernel: [{ line: string }, { file: string; text: string; flags: string }];
  judge: [{ name: string; source: string }, Report];
  solution: [{ name: string }, Report];
  exercise: [{ files: Files; name: string | null; action: Action }, Overview & Changes];
  export: [{ files: Files }, Files];
  import: [{ files: Files; incoming: Files }, Changes & { summary: string; only: string | null }];
}

export interface Progress {
  what: string;
  done?: number;
  total?: number;
  isLoading?: boolean;
}

/** The compiler's files are packed, and come once a worker has asked for them. */
export interface ToWorker {
  request: object;
  engine: WebAssembly.Module;
  clang?: Record<string, Blob>;
}

/** After a crash, the worker is of no further use. */
export type FromWorker = { progress: Progress } | { Ok: unknown } | { Err: string } | { wantsClang: true } | { crash: string };

export interface Download {
  name: string;
  size: number;
}

// bundle.js fills these in.
declare global {
  const WORKER: Download;
  const ENGINE: Download;
  const CLANG: Record<string, Download>;
}
