// A lab with its settings as a form. The engine keeps the form and the command in step.
import { box, button, commandInput, element, liveBox, textInput } from "./dom.js";
import { quickEngine } from "./engine.js";
import { Output } from "./output.js";

/** @import { Field, Form, PanelChange } from "./messages.js" */

const VIEWS = { run: "Result", trace: "Trace", sweep: "Sweep" };
/** Milliseconds of quiet after which typing counts as done. */
const PAUSE = 350;

/** @type {(line: string) => HTMLElement} */
export function panel(line) {
  /** @type {Form | undefined} */
  let form;
  let changes = Promise.resolve();
  let pause = 0;
  /** @type {Map<string, HTMLInputElement | HTMLSelectElement>} */
  const controls = new Map();

  const fields = box("live-fields");
  const command = commandInput("Command", () => change({ line: command.value }), { value: line });
  const output = new Output((line) => change({ line }));
  const tabs = Object.entries(VIEWS).map(([view, label]) => button(label, () => change({ view }), { value: view }));

  /** @type {(field: Field) => HTMLInputElement | HTMLSelectElement} */
  function addControl({ name, label, options }) {
    const control = options.length > 0 ? element("select", { ariaLabel: label }) : textInput(label);
    control.oninput = () => change({ field: [name, control.value] }, options.length > 0 ? 0 : PAUSE);
    fields.append(element("label", { className: `live-field-${name}` }, label, control));
    controls.set(name, control);
    return control;
  }

  /** @type {(field: Field) => void} */
  function fill(field) {
    const control = controls.get(field.name) ?? addControl(field);
    if (control instanceof HTMLSelectElement) {
      control.replaceChildren(...field.options.map(([value, label]) => new Option(label, value)));
      control.value = field.value;
    } else {
      control.placeholder = field.placeholder;
      if (control !== document.activeElement) control.value = field.value;
    }
  }

  /** @type {(line: string) => unknown} */
  const run = (line) => output.run("command", { line }, () => run(line), 100);

  /** @type {(change: PanelChange, delay?: number) => void} */
  function change(change, delay = 0) {
    clearTimeout(pause);
    const typed = command.value;
    const turn = changes.then(async () => {
      try {
        form = await quickEngine.call("panel", { state: form?.state, change });
      } catch (error) {
        return output.fail(/** @type {Error} */ (error));
      }
      // The controls may already hold a later change.
      if (turn !== changes) return;
      if (form.fields.map(({ name }) => name).join() !== [...controls.keys()].join()) {
        controls.clear();
        fields.replaceChildren();
      }
      form.fields.forEach(fill);
      if (command.value === typed) command.value = form.line;
      for (const tab of tabs) tab.ariaPressed = String(form.line.startsWith(`lab ${tab.value}`));
      pause = window.setTimeout(run, delay, form.line);
    });
    changes = turn;
  }

  change({ line });
  return liveBox(
    "live-panel",
    fields,
    box("live-row", box("live-tabs", ...tabs), output.verdict, output.progress),
    element("label", { className: "live-command" }, "$", command),
    output.body,
  );
}
