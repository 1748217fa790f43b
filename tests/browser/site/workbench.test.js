// What is in view, where the keys go, and what a bad connection does.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { lab } from "../browser.js";
import { LAPTOP, NOTHING, PHONE, home, press, read, sees, site, traffic, verdict, write } from "./site.js";

/** @import { Locator, Page } from "playwright-core" */

const RACE = "no-barrier-before-tree";

/** @type {(part: Locator) => Promise<{ top: number, bottom: number, screen: number }>} */
const place = (part) => part.evaluate((node) => ({ ...node.getBoundingClientRect().toJSON(), screen: innerHeight }));

/** @type {(page: Page) => Promise<void>} */
async function assertVerdictInView(page) {
  const { top, bottom, screen } = await place(page.locator(".live-summary"));
  assert.ok(top >= 0 && bottom <= screen, `the verdict is from ${top} to ${bottom}`);
}

/** @type {(page: Page) => Promise<void>} */
async function assertKeysStay(page) {
  await page.waitForFunction(() => document.activeElement?.closest(".live, .live-launcher") && document.activeElement.checkVisibility());
  const address = page.url();
  await page.keyboard.press("ArrowRight");
  await page.waitForTimeout(200);
  assert.equal(page.url(), address);
}

test("on a small laptop, the verdict, its reason, the counts and the report are in view", () =>
  read(
    "practice.html#exercise=bank-conflicts",
    async (page) => {
      await press(page, "Check");
      await verdict(page, /Not yet.*over budget.*1200\/360 wavefronts/s);
      await assertVerdictInView(page);
      assert.ok((await place(page.locator(".live-report pre"))).top < 400);
      assert.match(await page.locator(".live-found").innerText(), /slots\[slot\] \+= slots\[slot \+ stride\]/);

      await write(page, lab("exercise", "solution", "bank-conflicts"));
      await verdict(page, /Passed.*360\/360 wavefronts/s);
      await assertVerdictInView(page);
    },
    LAPTOP,
  ));

test("the editor has half of a wide screen, and cuts no line off", () =>
  read(
    "playground.html",
    async (page) => {
      traffic.refused = /llvm/;
      await write(page, `// ${"long ".repeat(40)}`);
      const { clientWidth, scrollWidth } = await page.locator(".cm-scroller").evaluate(({ clientWidth, scrollWidth }) => ({ clientWidth, scrollWidth }));
      assert.equal(scrollWidth, clientWidth);
      await page.waitForFunction(() => Number(document.querySelector(".cm-scroller")?.clientWidth) > 660);
    },
    { viewport: { width: 1400, height: 800 } },
  ));

test("nothing is wider than a phone, and the verdict stays over the editor", () =>
  read(
    "variance.html",
    async (page) => {
      const fits = async () => assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 360), page.url());
      await press(page, "▶ Open the lab");
      await sees(page, "error[data-race]");
      await fits();
      for (const name of ["practice", "playground"]) {
        await page.goto(`${home}${name}.html`);
        await press(page, "Check");
        await verdict(page, "data-race");
        await fits();
        await page.evaluate(() => scrollBy(0, 400));
        await assertVerdictInView(page);
      }

      await press(page, "Trace");
      const next = page.locator(".live .lab-stepper").getByRole("button", { name: "Next" });
      await next.waitFor();
      await page.waitForTimeout(1000);
      assert.ok((await place(next)).top >= (await place(page.locator(".live-summary"))).bottom);
    },
    PHONE,
  ));

test("the keys stay after opening a panel and after Stop, and Enter runs a command again", () =>
  read("tree.html", async (page) => {
    await press(page, "▶ Open the lab");
    await sees(page, "error[");
    await assertKeysStay(page);

    const command = page.getByLabel("Command", { exact: true });
    await command.fill("lab run tree --n 1e6 --repeat 100000");
    for (let round = 0; round < 2; round++) {
      await command.press("Enter");
      await press(page, "Stop");
      await verdict(page, "Stopped.");
      await assertKeysStay(page);
    }
  }));

test("a run that waits for another can be stopped, and Close ends a panel's run", () =>
  read("tree.html", async (page) => {
    const panels = page.locator(".live-panel");
    await page.getByRole("button", { name: "▶ Change and run" }).first().click();
    await panels.getByLabel("Command", { exact: true }).fill("lab run tree --n 1e6 --repeat 100000");
    await page.keyboard.press("Enter");
    await page.waitForTimeout(1000);
    await press(page, "▶ Open the lab");
    const waiting = panels.nth(1);
    await waiting.getByRole("button", { name: "Stop" }).click();
    await waiting.getByRole("button", { name: "Try again" }).click();
    await page.getByRole("button", { name: "Close" }).first().click();
    await waiting.getByText("error[").first().waitFor();
  }));

test("a double click shows one hint and never the solution, and the keys stay after the last hint and Next", () =>
  read(`practice.html#exercise=${RACE}`, async (page) => {
    const hint = page.getByRole("button", { name: "Hint", exact: true });
    for (const number of [1, 2, 3]) {
      await hint.dblclick();
      await sees(page, `Hint ${number} of 3`);
      await page.waitForTimeout(600);
      assert.equal(await page.locator(".live-hint").count(), number);
    }
    await assertKeysStay(page);
    assert.equal(await page.getByText("+++ solution").count(), 0);
    await press(page, "Solution");
    await sees(page, "+++ solution");

    await write(page, lab("exercise", "solution", RACE));
    await press(page, "Next exercise →");
    await page.waitForURL(/uninit-cache/);
    await assertKeysStay(page);
  }));

test("a failed download is reported, and can be tried again", () =>
  read("tree.html", async (page) => {
    traffic.refused = /engine/;
    await press(page, "▶ Open the lab");
    await sees(page, "The lab could not be loaded");
    traffic.refused = /llvm/;
    await press(page, "Try again");
    await sees(page, "error[");

    await page.goto(`${home}playground.html`);
    await press(page, "Check");
    await sees(page, "The compiler could not be loaded");
    traffic.refused = NOTHING;
    await press(page, "Try again");
    await verdict(page, "data-race");
  }));

test("a stalled download says so, and can be stopped and started again", () =>
  read("tree.html", async (page) => {
    traffic.stalled = /engine/;
    await press(page, "▶ Open the lab");
    await sees(page, "has stalled");
    await press(page, "Stop");
    traffic.stalled = NOTHING;
    await press(page, "Try again");
    await sees(page, "error[");
  }));

test("a lab and a compiler that were working go on after Stop, with no network and no cache", () =>
  read("playground.html", async (page) => {
    await press(page, "Check");
    await verdict(page, "data-race");
    traffic.refused = /./;
    await page.evaluate(async () => Promise.all((await caches.keys()).map((name) => caches.delete(name))));
    await page.getByLabel("Flags").fill("--op sum --n 3e7");
    await page.keyboard.press("Enter");
    await press(page, "Stop");
    await verdict(page, "Stopped.");
    await page.getByLabel("Flags").fill("--op sum");
    await page.keyboard.press("Enter");
    await verdict(page, "data-race");
  }));

test("the engine is at most 2 MB", () => {
  const names = readdirSync(join(site, "live")).filter((name) => /^(engine|worker)\./.test(name));
  const sizes = names.map((name) => readFileSync(join(site, "live", name)).length);
  assert.equal(sizes.length, 2);
  assert.ok(sizes[0] + sizes[1] <= 2e6, `${sizes} bytes; web/build --quick makes a larger one`);
});

test("a page with an editor leads on to the next chapter", () =>
  read(
    "practice.html",
    async (page) => {
      await sees(page, "__global__");
      await page.locator("a[rel~=next]:visible").click();
      await page.waitForURL(`${home}dot.html`);
    },
    { viewport: { width: 1800, height: 900 } },
  ));
