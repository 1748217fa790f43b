// The live book's exercises and playground, and the work that they keep.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { lab } from "../browser.js";
import { PHONE, download, home, load, press, read, sees, storage, store, traffic, verdict, write } from "./site.js";

/** @import { Page } from "playwright-core" */

const RACE = "no-barrier-before-tree";
const PRACTICE = `practice.html#exercise=${RACE}`;
const RECORD = "reduction-lab/lab-workspace.json";
/** A reader's work in format 1. Every later release must open it. */
const FORMAT_1 = JSON.parse(readFileSync(new URL("format-1.json", import.meta.url), "utf8"));

/** @type {(page: Page) => Promise<string>} */
const code = (page) => page.locator(".cm-content").innerText();

test("an exercise is diagnosed, hinted at, passed, graded in a terminal and loaded elsewhere", async () => {
  let zip = "";
  await read(PRACTICE, async (page) => {
    await sees(page, "press Check");
    assert.deepEqual(traffic.asked.filter((path) => path.includes("llvm")), []);
    await page.locator(".cm-content").click();
    await page.keyboard.press("Control+End");
    await page.keyboard.type("// s/ and arrows stay in the editor");
    await page.keyboard.press("ArrowLeft");
    await sees(page, "Not yet:");
    const sides = await page.locator(".live-found.live-error").evaluateAll((lines) => lines.map((line) => line.getAttribute("data-label")));
    assert.match(sides.join("\n"), /^data-race: .* writes it here\ndata-race: .* reads it here$/);

    await press(page, "Hint");
    await sees(page, "Hint 1 of");
    await write(page, "__global__ void broken() { é oops }");
    await sees(page, "cannot be run");
    assert.equal(await page.locator(".live-found.live-error").count(), 1);

    await write(page, lab("exercise", "solution", RACE));
    await sees(page, /1 of \d+ passed.*Passed.*What was wrong/s);
    assert.equal(await page.locator(".live-found").count(), 0);

    traffic.asked = [];
    await page.reload();
    await sees(page, /1 of \d+ passed.*Hint 1 of/s);
    await press(page, "Check");
    await sees(page, "What was wrong");
    assert.deepEqual(traffic.asked.filter((path) => path.endsWith(".bin")), [], "the compiler is cached");

    const saved = await download(page, "mine");
    zip = saved.zip;
    assert.match(lab("exercise", "grade", saved.workspace, "--only", RACE), /1 of 1 passed/);
    assert.match(lab("exercise", "list", "--dir", saved.workspace), /\n1 of \d+ passed/);
  });

  await read("index.html", async (page) => {
    await store(page, { [`reduction-lab/${RACE}.cu`]: "// another attempt" });
    await page.goto(home + PRACTICE);
    await sees(page, "another attempt");
    await load(page, { "work.zip": readFileSync(zip) });
    await sees(page, /Loaded 1 edited exercise/);
    await sees(page, /1 of \d+ passed.*Hint 1 of/s);
    const before = await storage(page);
    await press(page, "History");
    await sees(page, "1 line: // another attempt");

    await load(page, { "cut.zip": readFileSync(zip).subarray(0, 99) });
    await sees(page, "cut.zip cannot be read");
    assert.deepEqual(await storage(page), before);

    await press(page, "Reset");
    await sees(page, /0 of \d+ passed/);
    const backups = Object.entries(await storage(page)).filter(([key]) => key.includes("backups/"));
    assert.ok(backups.some(([, text]) => text === before[`reduction-lab/${RACE}.cu`]));
  });
});

test("work in format 1 opens whole, and a newer format is left alone", () =>
  read("index.html", async (page) => {
    await store(page, FORMAT_1);
    await page.goto(`${home}practice.html`);
    await sees(page, /1 of \d+ passed/);
    await sees(page, /half-way.*Hint 2 of/s);
    await press(page, "History");
    await sees(page, "Version 1, 1 line: // a first attempt");
    const { workspace } = await download(page, "format-1");
    for (const [key, text] of Object.entries(FORMAT_1)) {
      assert.equal(readFileSync(join(workspace, key.replace("reduction-lab/", "")), "utf8"), text, key);
    }
    await page.goto(`${home}playground.html`);
    await sees(page, "my_own_kernel");
    assert.equal(await page.getByLabel("Flags").inputValue(), "--op max");

    await store(page, { [RECORD]: '{"format": 2}' });
    await page.goto(`${home}practice.html`);
    await sees(page, "format 2, from a newer release");
    assert.deepEqual(await storage(page), { ...FORMAT_1, [RECORD]: '{"format": 2}' });
  }));

test("a second tab follows the first", () =>
  read(PRACTICE, async (page) => {
    traffic.refused = /llvm/;
    const second = await page.context().newPage();
    await second.goto(page.url());
    await write(second, "// from the second tab");
    await press(second, "Hint");
    await sees(page, /from the second tab.*Hint 1 of/s);
    await write(page, "// from the first tab");
    await sees(second, "from the first tab");

    for (const tab of [page, second]) await tab.goto(`${home}playground.html`);
    await page.getByLabel("Flags").waitFor();
    await second.getByLabel("Flags").fill("--op max");
    await page.waitForFunction(() => [...document.querySelectorAll("input")].some(({ value }) => value === "--op max"));
  }));

test("full storage is reported, and the work can still be downloaded", () =>
  read(PRACTICE, async (page) => {
    traffic.refused = /llvm/;
    await sees(page, "press Check");
    await page.evaluate(() => {
      for (let size = 1 << 23; size >= 1; size /= 2) {
        try {
          localStorage.setItem(`filler ${size}`, "x".repeat(size));
        } catch {
          // A smaller piece may fit.
        }
      }
    });
    const text = `// ${"precious ".repeat(20)}`;
    await write(page, text);
    await sees(page, "storage is full");
    const { workspace } = await download(page, "full");
    assert.equal(readFileSync(join(workspace, `${RACE}.cu`), "utf8"), text);
  }));

for (const path of [PRACTICE, "playground.html"]) {
  test(`on a phone, History undoes a Reset of ${path} after a reload`, () =>
    read(
      path,
      async (page) => {
        traffic.refused = /llvm/;
        await write(page, "// an hour's work");
        await press(page, "Reset");
        await sees(page, "History has what was here");
        await page.reload();
        await press(page, "History");
        await press(page, "Restore version 1");
        assert.equal(await code(page), "// an hour's work");

        await page.locator(".cm-content").click();
        await page.keyboard.press("Control+a");
        await page.keyboard.press("Backspace");
        await press(page, "Undo");
        assert.equal(await code(page), "// an hour's work");
      },
      PHONE,
    ));
}

test("Load takes a backup, a second download and an edit to the first comment, and names what it replaces", () =>
  read("index.html", async (page) => {
    await store(page, FORMAT_1);
    await page.goto(home + PRACTICE);
    await sees(page, /1 of \d+ passed/);
    await load(page, { [`${RACE}.3.cu`]: "// from a backup" });
    await sees(page, `That replaced your ${RACE} (which had passed).`);
    assert.equal(await code(page), "// from a backup");
    await press(page, "History");
    await press(page, "Restore version 1");
    await sees(page, /1 of \d+ passed/);

    await load(page, { "sentinel (1).cu": Buffer.from("\uFEFF// in UTF-16, é", "utf16le") });
    await sees(page, "That replaced your sentinel.");
    assert.equal(await code(page), "// in UTF-16, é");

    await load(page, { "sentinel.cu": "// downloaded first", "sentinel (1).cu": "// downloaded second", "sentinel.1.cu": "// in UTF-16, é" });
    await sees(page, /Loaded 1 edited exercise. That replaced your sentinel..*downloaded second/s);

    const { workspace } = await download(page, "starters");
    /** @type {(name: string) => string} */
    const signed = (name) => `// Ada's notes\n${readFileSync(join(workspace, `${name}.cu`), "utf8")}`;
    await load(page, { "overrun.cu": signed("overrun") });
    await sees(page, /Loaded 1 edited exercise.*Ada's notes/s);

    await write(page, "// real work");
    await load(page, { "overrun.cu": signed("overrun").replace("Ada", "Bo") });
    await sees(page, /Put in History.*overrun.*real work.*Bo's notes/s);
  }));

test("History has the last text that passed", () =>
  read(PRACTICE, async (page) => {
    const solution = lab("exercise", "solution", RACE);
    await write(page, solution);
    await sees(page, /1 of \d+ passed/);
    await page.keyboard.insertText("// polished");
    await sees(page, /0 of \d+ passed/);
    await sees(page, /1 of \d+ passed/);
    await page.keyboard.press("Enter");
    await page.keyboard.insertText("oops");
    await verdict(page, "cannot be run");
    await press(page, "History");
    await press(page, "Restore version 2");
    await sees(page, /1 of \d+ passed/);
    await press(page, "Reset");
    await sees(page, /Version 1, \d+ lines: __syncthreads\(\);/);
  }));

test("a pass that only a terminal can give is kept", () =>
  read(PRACTICE, async (page) => {
    const host = lab("exercise", "solution", "copy-in-bytes");
    const groups = `#include <cooperative_groups.h>\n${lab("exercise", "solution", RACE).replace("__syncthreads()", "cooperative_groups::this_thread_block().sync()")}`;
    /** @type {(text: string) => { passed: string }} */
    const pass = (text) => ({ passed: createHash("sha256").update(text).digest("hex") });
    const record = JSON.stringify({ format: 1, exercises: { "copy-in-bytes": pass(host), [RACE]: pass(groups) } });
    await sees(page, "press Check");
    await load(page, { "lab-workspace.json": record, "copy-in-bytes.cu": host, [`${RACE}.cu`]: groups });
    await sees(page, /2 of \d+ passed/);
    await press(page, "Check");
    await verdict(page, "No verdict");
    await sees(page, /only nvcc has cooperative groups: check this file in a terminal/);
    await page.getByLabel("Exercise").selectOption("copy-in-bytes");
    await verdict(page, "needs a terminal");
    await page.locator(".cm-content").press("Control+Enter");
    await page.reload();
    await sees(page, /2 of \d+ passed/);
  }));

test("a pass survives a tab that writes an older record over it", () =>
  read(PRACTICE, async (page) => {
    await sees(page, "press Check");
    const stale = (await storage(page))[RECORD];
    const second = await page.context().newPage();
    await second.goto(`${home}practice.html#exercise=plain-add-to-total`);
    await Promise.all([write(page, lab("exercise", "solution", RACE)), write(second, lab("exercise", "solution", "plain-add-to-total"))]);
    await sees(second, /2 of \d+ passed/);
    await store(second, { [RECORD]: stale });
    await page.close();
    await second.reload();
    await sees(second, /2 of \d+ passed/);
    const { workspace } = await download(second, "two-tabs");
    assert.match(lab("exercise", "list", "--dir", workspace), /\n2 of \d+ passed/);
  }));
