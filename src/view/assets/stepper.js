// Shows one scene of the stepper that holds this script, at one step: a barrier, or a warp at a line.
// mdBook reads an inline script as markup, so the code uses no less-than sign.
"use strict";
{
  // These are `Walk` and its parts, in `walk.rs`. Pages drop a comment only if it keeps to one line.
  /** @typedef {string | [text: string, step: number, thread?: number]} Phrase */
  /** @typedef {{ line: number, block: number, first: number, width: number, mask: number, phase: number }} Whereabouts */
  /** @typedef {{ says?: string, rows: [first: number, last: number, equations: Phrase[][]][] }} Deeds */
  /** @typedef {{ reads: number[], writes: Record<number, [value: string, thread: number]>, skipped?: Record<number, string> }} Accesses */
  /** @typedef {{ name: string, block: number | null, slots: [index: number, start: string][] }} WalkArray */
  /** @typedef {{ steps: (Whereabouts & Deeds & Accesses)[], blocks: string[], stops: [label: string, step: number, thread: number][], arrays: WalkArray[] }} Walk */
  const root = /** @type {HTMLElement} */ (document.currentScript?.parentElement);
  /** @type {(selector: string) => HTMLElement[]} */
  const all = (selector) => Array.from(root.querySelectorAll(selector));
  /** @type {(selector: string) => HTMLElement[]} */
  const shown = (selector) => all(selector).filter((element) => !element.closest("[hidden]"));
  const slider = /** @type {HTMLInputElement} */ (root.querySelector("input"));
  const switches = Array.from(root.querySelectorAll("button")).filter((button) => button.name);
  /** @type {Record<string, string>} */
  const choice = {};
  /** The shown scene's steps by line, if it has them. @type {Walk | undefined} */
  let walk;
  /** The steps from which a click has jumped. @type {number[]} */
  let trail = [];
  /** @type {(step?: HTMLElement) => number[]} */
  const litBy = (step) => step?.dataset.lines?.match(/\d+/g)?.map(Number) ?? [];

  /** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
  const make = (tag, className, ...children) => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };
  /** @type {(className: string, title: string, act: () => void, ...children: (Node | string)[]) => HTMLElement} */
  const link = (className, title, act, ...children) => {
    const onclick = () => {
      act();
      // The button is gone, and the keys should still step.
      root.focus({ preventScroll: true });
    };
    return Object.assign(make("button", className, ...children), { title, onclick });
  };
  /** @type {(box: HTMLElement, part: Element | null) => void} */
  const reveal = (box, part) => {
    // scrollIntoView would move the whole page as well.
    if (part) box.scrollTop += part.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 3;
  };

  // Every lit line is shown, with the nearest others that there is room for.
  /** @type {(lit: number[]) => void} */
  const light = (lit) => {
    const lines = shown(".line");
    const room = Number(getComputedStyle(all(".panes")[0]).getPropertyValue("--lines"));
    const count = Math.max(room, ...shown(".story p").map((step) => litBy(step).length));
    /** @type {(index: number) => number} */
    const distance = (index) => Math.min(lines.length, ...lit.map((other) => Math.abs(other - index)));
    const kept = [...lines.keys()].sort((a, b) => distance(a) - distance(b)).slice(0, count);
    lines.forEach((line, index) => {
      line.classList.toggle("now", lit.includes(index));
      line.classList.toggle("far", !kept.includes(index));
    });
  };

  /** @type {(now: number) => void} */
  const showBarrier = (now) => {
    const steps = shown(".story p");
    steps.forEach((story, index) => story.classList.toggle("now", index === now));
    shown(".column").forEach((column, index) => {
      column.classList.toggle("now", index === now);
      column.classList.toggle("later", index > now);
      column.onclick = () => show(index);
    });
    light(litBy(steps[now]));
    for (const column of shown(".column.now")) {
      const [tree] = shown(".tree");
      tree.scrollLeft += column.getBoundingClientRect().right - tree.getBoundingClientRect().right + 48;
    }
  };

  /** @type {(walk: Walk, now: number, thread?: number) => void} */
  const showLanes = ({ steps, blocks }, now, thread) => {
    const { block, first, width, mask, says = "", rows } = steps[now];
    const whose = blocks.length > 1 ? ` of ${blocks[block]}` : "";
    const lane = (/** @type {number} */ index) => make("i", (mask >>> index) & 1 ? "active" : "", String(first + index));
    /** @type {(phrase: Phrase, own: number) => Node | string} */
    const say = (phrase, own) =>
      typeof phrase === "string" ? phrase : link("value", "Go to the step that made this", () => jump(phrase[1], phrase[2] ?? own), phrase[0]);
    const table = rows.map(([from, to, equations]) => {
      const isSought = thread !== undefined && thread >= from && to >= thread;
      const who = make("i", "", from === to ? `thread ${from}` : `threads ${from}–${to}`);
      const sums = equations.map((phrases) => make("div", "", ...phrases.map((phrase) => say(phrase, isSought ? thread : from))));
      return make("div", isSought ? "sought" : "", who, make("div", "", ...sums));
    });
    const box = make("div", "rows", ...table);
    all(".lanes")[0].replaceChildren(
      make("p", "", make("b", "", `Step ${now + 1} of ${steps.length}: warp ${first / 32}${whose}.`), ` ${says}`),
      Object.assign(make("div", "strip", ...Array.from({ length: width }, (_, index) => lane(index))), { title: "The threads that are active" }),
      box,
    );
    reveal(box, box.querySelector(".sought"));
  };

  /** @type {(walk: Walk, now: number) => void} */
  const showMemory = ({ steps, arrays }, now) => {
    /** @type {Record<string, { value: string, step?: number, thread?: number }>} */
    const held = {};
    steps.slice(0, now + 1).forEach(({ skipped = {}, writes }, step) => {
      for (const [slot, value] of Object.entries(skipped)) held[slot] = { value };
      for (const [slot, [value, thread]] of Object.entries(writes)) held[slot] = { value, step, thread };
    });
    const { block, reads, writes } = steps[now];
    let count = 0;
    const grids = arrays.flatMap(({ name, block: owner, slots }) => {
      const cells = slots.map(([index, start]) => {
        const slot = count++;
        const { value, step, thread } = held[slot] ?? { value: start };
        const className = `slot${slot in writes ? " written" : ""}${reads.includes(slot) ? " read" : ""}`;
        const parts = [make("i", "", String(index)), value || "·"];
        return step === undefined ? make("span", className, ...parts) : link(className, "Go to the step that wrote this", () => jump(step, thread), ...parts);
      });
      const heading = make("p", "", make("samp", "", name), make("span", "quiet", owner === null ? " in global memory" : " in shared memory"));
      return owner === null || owner === block ? [heading, make("div", "slots", ...cells)] : [];
    });
    const [memory] = shown(".memory");
    const key = make("p", "quiet", make("span", "slot read", "read"), " ", make("span", "slot written", "written"), " Click a value to see where it came from.");
    const scrolls = shown(".slots").map((box) => box.scrollTop);
    memory.replaceChildren(...grids, key);
    shown(".slots").forEach((box, index) => {
      box.scrollTop = scrolls[index] ?? 0;
      reveal(box, box.querySelector(".written") ?? box.querySelector(".read"));
    });
  };

  const isByLine = () => root.classList.contains("by-line");

  /** `thread` is the one to point out. @type {(step: number, thread?: number) => void} */
  const show = (step, thread) => {
    slider.max = String(Math.max((walk && isByLine() ? walk.steps : shown(".story p")).length - 1, 0));
    slider.value = String(step);
    const now = slider.valueAsNumber;
    all(".back")[0].ariaDisabled = String(now === 0);
    all(".forward")[0].ariaDisabled = String(slider.value === slider.max);
    const stops = walk?.stops.map(([label, ...place]) => link("", "Go to this step", () => jump(...place), `Go to ${label}`)) ?? [];
    const back = link("", "Go back to where you clicked", () => show(trail.pop() ?? 0), "↩ Return");
    all(".stops")[0].replaceChildren(...stops, ...(trail.length > 0 ? [back] : []));
    if (walk && isByLine()) {
      light([walk.steps[now].line]);
      showLanes(walk, now, thread);
      showMemory(walk, now);
    } else {
      showBarrier(now);
    }
  };

  /** @type {(step: number, thread?: number) => void} */
  const jump = (step, thread) => {
    choice.pace = "line";
    switchScene();
    trail.push(slider.valueAsNumber);
    show(step, thread);
  };

  /** The same moment at the other pace. @type {(step: number) => number} */
  const converted = (step) => {
    const phases = shown(".story p").map((story) => Number(story.dataset.phase) - 1);
    const steps = walk?.steps ?? [];
    return Math.max(0, isByLine() ? steps.findIndex(({ phase }) => phase >= phases[step]) : phases.indexOf(steps[step]?.phase));
  };

  const switchScene = () => {
    const [wasByLine, before] = [isByLine(), shown(".scene")[0]];
    const wasAtEnd = slider.valueAsNumber > 0 && slider.value === slider.max;
    for (const button of switches) {
      choice[button.name] ??= button.value;
      button.ariaPressed = String(choice[button.name] === button.value);
    }
    for (const part of all("[data-variant]")) {
      const { variant, block = choice.block } = part.dataset;
      part.hidden = variant !== choice.variant || block !== choice.block;
    }
    if (shown(".scene")[0] !== before) walk = shown(".scene script").map((data) => JSON.parse(data.textContent ?? ""))[0];
    root.classList.toggle("by-line", choice.pace === "line" && walk !== undefined);
    if (shown(".scene")[0] !== before || !isByLine()) trail = [];
    const now = slider.valueAsNumber;
    show(wasAtEnd ? Number.MAX_SAFE_INTEGER : before && wasByLine !== isByLine() ? converted(now) : now);
  };

  for (const button of switches) {
    button.onclick = () => {
      choice[button.name] = button.value;
      switchScene();
    };
  }
  slider.oninput = () => show(slider.valueAsNumber);
  all(".back")[0].onclick = () => show(slider.valueAsNumber - 1);
  all(".forward")[0].onclick = () => show(slider.valueAsNumber + 1);

  /** @type {(stepper: Element) => number} */
  const heightInView = (stepper) => {
    const { top, bottom } = stepper.getBoundingClientRect();
    return stepper.checkVisibility() ? Math.min(bottom, innerHeight) - Math.max(top, 0) : 0;
  };
  // Keys go to the stepper that has the focus, or else to the one most in view.
  /** @type {(event: KeyboardEvent) => boolean} */
  const isOurs = (event) => {
    const target = /** @type {Element} */ (event.target);
    const focused = target.closest(".lab-stepper");
    if (focused && heightInView(focused) > 0) return focused === root;
    const [best] = [...document.querySelectorAll(".lab-stepper")].sort((a, b) => heightInView(b) - heightInView(a));
    const isFree = event.key.startsWith("Arrow") || root.parentElement === document.body;
    return isFree && best === root && heightInView(root) > 40 && !target.closest("input, select, textarea, [contenteditable]");
  };
  /** @type {(event: KeyboardEvent) => void} */
  const press = (event) => {
    const now = slider.valueAsNumber;
    const step = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: Number(slider.max) }[event.key];
    if (step !== undefined && !(event.altKey || event.ctrlKey || event.metaKey) && isOurs(event)) {
      // In the book, an arrow key would also turn the page.
      event.stopImmediatePropagation();
      event.preventDefault();
      show(step);
    }
  };
  addEventListener("keydown", press, { capture: true });
  // A step by line changes the height itself, and showing it again would lose the thread that it points out.
  const fit = () => (walk && isByLine() ? light([walk.steps[slider.valueAsNumber].line]) : show(slider.valueAsNumber));
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(root);
  switchScene();
}
