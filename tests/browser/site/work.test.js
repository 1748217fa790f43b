// The live book's exercises and playground, and the work that they keep.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { lab } from "../browser.js";
import { home, press, read, sees, traffic, write } from "./site.js";

/** @import { Page } from "playwright-core" */

const RACE = "no-barrier-before-tree";
const PRACTICE = `practice.html#exercise=${RACE}`;
const RECORD = "reduction-lab/lab-workspace.json";
/** A reader's work in format 1. Every later release must open it. */
const FORMAT_1 = JSON.parse(readFileSync(new URL("format-1.json", import.meta.url), "utf8"));

const folder = mkdtempSync(join(tmpdir(), "lab-browser-"));
after(() => rmSync(folder, { recursive: true }));

/** @type {(page: Page) => Promise<Record<string, string>>} */
const storage = (page) => page.evaluate(() => Object.fromEntries(Object.entries(localStorage).filter(([key]) => key.startsWith("reduction-lab/"))));
/** @type {(page: Page, entries: Record<string, string>) => Promise<void>} */
const store = (page, entries) => page.evaluate((entries) => void Object.assign(localStorage, entries), entries);

/** Downloads the workspace and unpacks it. @type {(page: Page, name: string) => Promise<{ zip: string, workspace: string }>} */
async function download(page, name) {
  const [saved] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  const zip = join(folder, `${name}.zip`);
  await saved.saveAs(zip);
  execFileSync("python3", ["-m", "zipfile", "-e", zip, join(folder, name)]);
  return { zip, workspace: join(folder, name, "lab-exercises") };
}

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
    await page.locator("input[type=file]").setInputFiles(zip);
    await sees(page, /Loaded 1 edited exercise/);
    await sees(page, /1 of \d+ passed.*Hint 1 of/s);
    const before = await storage(page);
    assert.equal(before[`reduction-lab/backups/${RACE}.1.cu`], "// another attempt");

    await page.locator("input[type=file]").setInputFiles({ name: "cut.zip", mimeType: "application/zip", buffer: readFileSync(zip).subarray(0, 99) });
    await sees(page, "cut.zip cannot be read");
    assert.deepEqual(await storage(page), before);

    await press(page, "Reset");
    await sees(page, /0 of \d+ passed/);
    assert.equal((await storage(page))[`reduction-lab/backups/${RACE}.2.cu`], before[`reduction-lab/${RACE}.cu`]);
  });
});

test("work in format 1 opens whole, and a newer format is left alone", () =>
  read("index.html", async (page) => {
    await store(page, FORMAT_1);
    await page.goto(`${home}practice.html`);
    await sees(page, /1 of \d+ passed/);
    await sees(page, /half-way.*Hint 2 of/s);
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

test("a link shares a kernel, which stays text and replaces nothing", async () => {
  const markup = "</script><img src=x onerror=alert(1)> é";
  const kernel = `__global__ void k(const float *in, float *out, int n) {
    __shared__ float s[2]; // ${markup}
    s[threadIdx.x % 2] = in[0]; printf("${markup}\\n");
    __syncthreads();
    *out = s[0];
}`;
  let link = "";
  await read("playground.html", async (page) => {
    traffic.refused = /llvm/;
    await page.getByLabel("Flags").fill("--op sum --n 1 --block 4");
    await write(page, kernel);
    await press(page, "Share");
    link = await page.getByLabel("Link").inputValue();
  });
  await read("index.html", async (page) => {
    const own = { "reduction-lab/drafts/playground.cu": "// mine" };
    await store(page, own);
    await page.goto(link);
    await press(page, "Check");
    await sees(page, /Look at the warning.*The kernel printed:\s+<\/script><img/s);
    await press(page, "Trace");
    await page.locator(".lab-stepper .listing", { hasText: markup }).waitFor();
    assert.equal(await page.locator("main img").count(), 0);

    await write(page, "__global__ void k(volatile int *out) { while (true) *out += 1; }");
    await page.getByLabel("Flags").fill("--block 1 --grid 1");
    await page.keyboard.press("Enter");
    await sees(page, "error[hang]");
    await page.reload();
    await sees(page, "while (true)");
    assert.deepEqual(await storage(page), own);

    await page.goto(`${home}playground.html#code=%25`);
    await sees(page, "This link is damaged");
  });
});
