// The live book's chapters.
import assert from "node:assert/strict";
import { test } from "node:test";

import { lab } from "../browser.js";
import { home, press, read, sees, traffic } from "./site.js";

/** @import { Page } from "playwright-core" */

/** @type {(page: Page) => Promise<string>} */
const printed = async (page) => String(await page.locator(".live-report[aria-busy=false] code").textContent()).trimEnd();

test("every lab's chapter prints what the terminal does, and loads no engine until asked", () =>
  read("index.html", async (page) => {
    for (const { name } of JSON.parse(lab("list", "--json")).labs) {
      traffic.asked = [];
      await page.goto(`${home}${name}.html`);
      assert.deepEqual(traffic.asked.filter((path) => /\.bin$|panel/.test(path)), [], name);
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

test("a failed download is reported, and can be tried again", () =>
  read("playground.html", async (page) => {
    traffic.refused = /llvm/;
    await press(page, "Check");
    await sees(page, "The compiler could not be loaded");
    traffic.refused = /$^/;
    await press(page, "Check");
    await sees(page, "error[data-race]");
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

test("nothing is wider than a phone", () =>
  read(
    "variance.html",
    async (page) => {
      const fits = async () => assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 360), page.url());
      await press(page, "▶ Open the lab");
      await sees(page, "error[data-race]");
      await fits();
      for (const name of ["practice", "playground"]) {
        await page.goto(`${home}${name}.html`);
        await sees(page, "press Check");
        await fits();
      }
    },
    { viewport: { width: 360, height: 740 } },
  ));
