// The live book's chapters.
import assert from "node:assert/strict";
import { test } from "node:test";

import { lab } from "../browser.js";
import { home, press, read, reports, sees, traffic, verdict, write } from "./site.js";

/** @import { Page } from "playwright-core" */

/** @type {(page: Page) => Promise<string>} */
const printed = async (page) => String(await page.locator(".live-report[aria-busy=false] code").textContent()).trimEnd();

test("every lab's chapter prints what the terminal does, and loads no engine until asked", () =>
  read("index.html", async (page) => {
    for (const { name } of JSON.parse(lab("list", "--json")).labs) {
      traffic.asked = [];
      await page.goto(`${home}${name}.html`);
      assert.deepEqual(traffic.asked.filter((path) => path.endsWith(".bin")), [], name);
      await press(page, "▶ Open the lab");
      assert.equal(await printed(page), lab("run", name, "--buggy", "--device", "sim").trimEnd());
      assert.deepEqual(traffic.asked.filter((path) => path.includes("llvm")), [], name);
    }
  }));

test("the result, the trace and the sweep follow the form", () =>
  read("tree.html", async (page) => {
    await press(page, "▶ Open the lab");
    const panel = page.locator(".live-panel");
    await panel.getByLabel("Defects").selectOption("--only halving");
    await panel.getByLabel("Data", { exact: true }).selectOption("ones");
    await panel.getByLabel("Length").fill("24");
    await panel.getByLabel("Block size").fill("12");
    await sees(page, "8 of 24 inputs never reach the result");
    assert.equal(await panel.getByLabel("Command").inputValue(), "lab run tree --only halving --n 24 --block 12 --data ones");

    await press(panel, "Trace");
    await panel.getByRole("button", { name: "Next →" }).press("ArrowRight");
    assert.match(await panel.locator(".story p:visible").innerText(), /^Up to barrier 2\. Threads 0–5 read/);

    await press(panel, "Sweep");
    await sees(page, /Both powers of two: 0 of 30 wrong.*Everywhere else: \d+ of 152 wrong/s);

    await press(panel, "Result");
    await panel.getByLabel("Block size").fill("2000");
    await sees(page, /error: .*1024/);
    await panel.getByLabel("Block size").fill("12");
    await panel.getByRole("link", { name: "lab explain tree/halving" }).click();
    await sees(page, "Count the live slots");
  }));

test("a figure opens on its own command, and a long run can be stopped", () =>
  read("introduction.html", async (page) => {
    await press(page, "▶ Change and run");
    await sees(page, "84 of 126 wrong");
    await page.getByLabel("Command", { exact: true }).fill("lab run tree --n 1e6 --repeat 100000");
    await page.keyboard.press("Enter");
    await press(page, "Stop");
    await sees(page, "Stopped.");
    await page.getByLabel("Command", { exact: true }).fill("lab run likelihood --fixed --model unit.json --values 0,1,15");
    await page.keyboard.press("Enter");
    await sees(page, /simulator .* right/);
  }));

test("a chapter's kernel is edited in its place", () =>
  read("more-faults.html", async (page) => {
    await page.locator("summary").first().click();
    await press(page, "✎ Edit and run");
    await sees(page, "error[data-race]");
    await page.getByLabel("Flags").fill("--op sum --profile");
    await page.keyboard.press("Enter");
    await sees(page, "sectors");
  }));

test("a sweep takes a length as people write it", () =>
  read("tree.html", async (page) => {
    await press(page, "▶ Open the lab");
    await page.getByLabel("Length").fill("2,500");
    await sees(page, "2500 values");
    await press(page, "Sweep");
    await sees(page, "Both powers of two");
    assert.match(await page.getByLabel("Command", { exact: true }).inputValue(), /,2500$/);
  }));

test("a defect that a lab inherits can be run alone", () =>
  read("bincount.html", async (page) => {
    await press(page, "▶ Open the lab");
    await page.getByLabel("Defects").selectOption("--only in-place");
    await sees(page, /only in-place.*error\[data-race\]/s);
  }));

test("each command of a block has a button", () =>
  read("lesson.html", async (page) => {
    await press(page, "▶ lab trace tree --only halving --data ones --n 12 --block 6");
    await page.locator(".live .lab-stepper").waitFor();
    await press(page, "▶ lab sweep tree");
    await sees(page, "Both powers of two");
  }));

test("the counts of each step of the sum are those just read", () =>
  read("plain-sum.html", async (page) => {
    await page.evaluate(() => document.querySelectorAll("details").forEach((fold) => (fold.open = true)));
    /** Each row's counts but its mean lanes, and the totals but the instructions. @type {(text: string) => string[]} */
    const counts = (text) => [...text.matchAll(/(?<=^ +\d+\.\d ).*|\d+ global loads.*|Bank conflict.*|Uncoalesced.*/gm)].map(([found]) => found.trim());
    const blocks = await page.locator("main > pre, main details > pre").filter({ hasText: "--profile" }).all();
    assert.equal(blocks.length, 7);
    for (const block of blocks) {
      const printed = String(await block.textContent());
      await block.locator("+ .live-launcher button").click();
      const live = block.locator("+ .live-place");
      const report = String(await live.locator(".live-report[aria-busy=false] code").textContent());
      assert.deepEqual(counts(report), counts(printed));
      assert.match(report, /vary\s+with\s+the\s+compiler/);
    }
  }));

test("an edit to a chapter's kernel is marked as one", () =>
  read("plain-sum.html", async (page) => {
    await press(page, "✎ Edit and run");
    await sees(page, "__global__");
    await write(page, "// my experiment");
    await page.reload();
    await press(page, "✎ Edit and run");
    await sees(page, /This is your edit.*my experiment/s);
    await press(page, "Reset");
    await sees(page, "This is the original");
    assert.equal(await page.getByText("This is your edit").count(), 0);
    await press(page, "History");
    await sees(page, "Version 1, 1 line: // my experiment");
  }));

test("what needs a terminal says so", () =>
  read("host.html", async (page) => {
    assert.match(await page.locator("main").innerText(), /need a terminal/);
    const commands = await page.locator("pre", { hasText: "$ lab exec" }).count();
    assert.equal(await page.locator(".live-elsewhere").count(), commands);

    await page.goto(`${home}practice.html#exercise=copy-in-bytes`);
    await verdict(page, "needs a terminal");
    assert.equal(await page.getByRole("button", { name: "Check" }).count(), 0);

    await page.goto(`${home}tree.html`);
    await press(page, "▶ Open the lab");
    for (const line of ["lab exec mine.cu", "lab setup", "lab run tree --device gpu", "lab check a.cu --dump out.npy", "lab check a.cu -I here"]) {
      await page.getByLabel("Command", { exact: true }).fill(line);
      await page.keyboard.press("Enter");
      await sees(page, `${line.match(/lab (exec|setup)|--device gpu|--dump|-I/)?.[0]}\` needs a terminal`);
    }

    await page.goto(`${home}playground.html`);
    await press(page, "Flags");
    await sees(page, "--profile");
    assert.doesNotMatch(await reports(page), / -I|--dump|--device|--reference/);
  }));
