// Links that hold a kernel.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { home, load, press, read, sees, storage, store, traffic, write } from "./site.js";

/** Links in the first format. Every later release must open them. */
const FORMAT_1 = JSON.parse(readFileSync(new URL("links-1.json", import.meta.url), "utf8"));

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

for (const path of ["playground.html", "practice.html#exercise=sentinel"]) {
  test(`a link from ${path} is refused wherever it was cut, and not for a full stop`, () =>
    read(path, async (page) => {
      traffic.refused = /llvm/;
      await write(page, "__global__ void shared_kernel() {}");
      await press(page, "Share");
      const link = await page.getByLabel("Link").inputValue();
      await page.locator(".cm-content").press("x");
      assert.equal(await page.getByText("as it is now").count(), 0);

      for (const length of [link.length - 1, link.length - 4, link.length - 24, link.indexOf("code=") + 5, link.indexOf("code=")]) {
        await page.goto(`${home}index.html`);
        await page.goto(link.slice(0, length));
        await sees(page, /This link is damaged.*This is your own/);
      }
      await page.goto(`${home}index.html`);
      await page.goto(`${link}.`);
      await sees(page, /came in a link.*shared_kernel/s);
    }));
}

test("a link's kernel stays in its history, through an edit and a reload", () =>
  read(FORMAT_1.playground, async (page) => {
    traffic.refused = /llvm/;
    await write(page, "// changed");
    await page.waitForFunction(() => location.hash.includes("size="));
    await page.reload();
    await sees(page, "// changed");
    await press(page, "History");
    await press(page, "Restore version 1");
    await page.locator(".cm-content", { hasText: "café" }).waitFor();
  }));

test("Back leads to the edits of a link's kernel after a Load", () =>
  read(FORMAT_1.exercise, async (page) => {
    traffic.refused = /llvm/;
    await write(page, "// changed");
    await page.waitForFunction(() => location.hash.includes("size="));
    await load(page, { "overrun.cu": "// loaded" });
    await sees(page, "Loaded 1 edited exercise");
    await page.evaluate(() => history.back());
    await sees(page, /came in a link.*changed/s);
  }));

test("links in the first format open whole, and one that was cut is doubted", () =>
  read(FORMAT_1.playground, async (page) => {
    await sees(page, /came in a link.*café.*\*out = in\[0\];/s);
    assert.equal(await page.getByLabel("Flags").inputValue(), "--op max --n 1");
    await page.goto(home + FORMAT_1.exercise);
    await sees(page, /came in a link.*café.*\*out = in\[0\];/s);
    assert.equal(await page.getByLabel("Exercise").inputValue(), "sentinel");
    assert.equal(await page.getByText("cut short").count(), 0);

    for (const link of Object.values(FORMAT_1)) {
      await page.goto(`${home}index.html`);
      await page.goto(home + link.slice(0, link.indexOf("code=") + 5 + 80));
      await sees(page, "may have been cut short");
    }
  }));

test("an address that has moved leads to its heading", () =>
  read("index.html", async (page) => {
    for (const [from, to] of [
      ["checklist.html#order", "symptoms.html#order"],
      ["your-kernel.html#lengths", "inference.html#lengths"],
      ["exercises.html#what-passes", "practice.html#what-passes"],
    ]) {
      await page.evaluate((address) => void setTimeout(() => location.assign(address)), home + from);
      await page.waitForURL(home + to);
    }
    // The editor loads above the heading, and takes neither the address nor the view.
    await page.locator(".cm-editor").waitFor();
    await page.waitForTimeout(500);
    assert.equal(page.url(), `${home}practice.html#what-passes`);
    assert.ok(await page.locator("#what-passes").evaluate((heading) => Math.abs(heading.getBoundingClientRect().top) < 200));
  }));
