// Elements are made from nodes and strings, so text is never read as markup.

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, properties?: Partial<HTMLElementTagNameMap[Tag]>, ...children: (Node | string)[]) => HTMLElementTagNameMap[Tag]} */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(className: string, ...children: (Node | string)[]) => HTMLDivElement} */
export const box = (className, ...children) => element("div", { className }, ...children);

/** @type {(label: string, onclick: () => unknown, properties?: Partial<HTMLButtonElement>) => HTMLButtonElement} */
export const button = (label, onclick, properties) => element("button", { type: "button", className: "live-button", onclick, ...properties }, label);

/** Milliseconds within which a second click or tap belongs to the first. */
const DOUBLE_CLICK = 400;

/** For a step that a double click must not take twice. @type {typeof button} */
export function singleButton(label, onclick, properties) {
  let last = -Infinity;
  /** @type {(event: MouseEvent) => void} */
  const once = ({ detail, timeStamp }) => {
    if (detail < 2 && timeStamp - last > DOUBLE_CLICK) onclick();
    last = timeStamp;
  };
  return button(label, onclick, { onclick: once, ...properties });
}

/** @type {(ariaLabel: string, properties?: Partial<HTMLInputElement>) => HTMLInputElement} */
export const textInput = (ariaLabel, properties) =>
  element("input", { ariaLabel, spellcheck: false, autocapitalize: "off", autocomplete: "off", enterKeyHint: "go", ...properties });

/** Enter runs it, whether or not it has changed. @type {(ariaLabel: string, run: () => unknown, properties: Partial<HTMLInputElement>) => HTMLInputElement} */
export const commandInput = (ariaLabel, run, properties) =>
  textInput(ariaLabel, { onkeydown: ({ key, isComposing }) => void (key === "Enter" && !isComposing && run()), ...properties });

/** Sets what stands in backticks as code. @type {(text: string) => (Node | string)[]} */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

/** mdBook would search on `s`, and turn the page on an arrow. @type {<Part extends HTMLElement>(part: Part) => Part} */
export function withOwnKeys(part) {
  part.addEventListener("keydown", (event) => event.stopPropagation());
  return part;
}

/** A part of the page whose keys are its own. It takes the focus from a control that goes. @type {typeof box} */
export function liveBox(className, ...children) {
  const made = withOwnKeys(box(`live ${className}`, ...children));
  made.tabIndex = -1;
  /** @type {Element | undefined} */
  let focused;
  made.addEventListener("focusin", ({ target }) => (focused = /** @type {Element} */ (target)));
  const keepFocus = () => {
    const isGone = focused && (!focused.isConnected || focused.closest("[hidden]"));
    if (isGone && [document.body, focused].includes(document.activeElement ?? document.body)) made.focus({ preventScroll: true });
  };
  new MutationObserver(keepFocus).observe(made, { subtree: true, childList: true, attributeFilter: ["hidden"] });
  return made;
}
