// Drives the stepper in headless Chromium, on its own page and inside the built book.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { lab, launch, visit } from "./browser.js";

/** @import { Locator, Page } from "playwright-core" */

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

const browser = await launch();
const folder = mkdtempSync(join(tmpdir(), "lab-browser-"));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** @type {(stepper: Locator, name: string) => Locator} */
const button = (stepper, name) => stepper.getByRole("button", { name, exact: true });
/** @type {(stepper: Locator) => Promise<string>} */
const story = (stepper) => stepper.locator(".story p:visible, .lanes p:visible").innerText();
/** @type {(stepper: Locator) => Promise<string[]>} */
const litLines = (stepper) => stepper.locator(".line.now:visible").allInnerTexts();
/** @type {(page: Page) => Promise<boolean>} */
const overflows = (page) => page.evaluate((width) => document.documentElement.scrollWidth > width, PHONE.viewport.width);

/** @type {(page: Page) => Promise<void>} */
const unfold = (page) => page.evaluate(() => document.querySelectorAll("details").forEach((fold) => (fold.open = true)));

/** @type {(element: Locator, property: string) => Promise<boolean>} */
async function isDark(element, property) {
  const colour = await element.evaluate((node, name) => getComputedStyle(node).getPropertyValue(name), property);
  return Number(colour.match(/\d+/)?.[0]) < 128;
}

describe("on its own page", () => {
  const file = join(folder, "tree.html");
  before(() => lab("trace", "tree", "--n", "48", "--blocks", "8,12,96", "--html", file));

  test("keys step forwards and back, and stop at both ends", () =>
    visit(browser, file, {}, async (page) => {
      const stepper = page.locator(".lab-stepper");
      const [first, firstLines] = [await story(stepper), await litLines(stepper)];
      assert.match(first, /^Up to barrier 1\. Threads 0–7 write/);
      assert.match(firstLines.join(), /__syncthreads/);

      await page.keyboard.press("ArrowRight");
      assert.match(await story(stepper), /^Up to barrier 2\. Threads 0–3 read/);
      assert.notDeepEqual(await litLines(stepper), firstLines);

      await page.keyboard.press("ArrowLeft");
      await page.keyboard.press("ArrowLeft");
      assert.equal(await story(stepper), first);

      await page.keyboard.press("End");
      await page.keyboard.press("ArrowRight");
      assert.match(await story(stepper), /^At the end\./);
      assert.equal(await stepper.locator(".column.later:visible").count(), 0);

      await page.keyboard.press("Home");
      assert.equal(await story(stepper), first);
    }));

  test("only the buggy kernel, at an uneven block size, drops inputs", () =>
    visit(browser, file, {}, async (page) => {
      const stepper = page.locator(".lab-stepper");
      const scene = () => stepper.locator(".scene:visible").innerText();
      assert.doesNotMatch(await scene(), /dropped/);
      await button(stepper, "12").press("Enter");
      assert.match(await scene(), /dropped-input/);
      await button(stepper, "fixed").press("Space");
      assert.doesNotMatch(await scene(), /dropped/);
      assert.match(await scene(), /12 threads/);
      assert.match(await stepper.locator(".listing:visible").innerText(), /kernels\/fixed\//);
    }));

  test("on a phone, taps step and the current column stays in sight", () =>
    visit(browser, file, PHONE, async (page) => {
      const stepper = page.locator(".lab-stepper");
      await button(stepper, "96").tap();
      for (let taps = 0; taps < 5; taps++) {
        await button(stepper, "Next →").tap();
        const lane = await stepper.locator(".column.now:visible .lane").boundingBox();
        assert.ok(lane && lane.x > 0 && lane.x + lane.width < PHONE.viewport.width);
      }
      assert.match(await story(stepper), /^Up to barrier 6\./);
      assert.equal(await overflows(page), false);
    }));

  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    test(`it follows a ${colorScheme} system`, () =>
      visit(browser, file, { colorScheme }, async (page) => {
        assert.equal(await isDark(page.locator(".lab-stepper"), "background-color"), colorScheme === "dark");
      }));
  }
});

describe("by line", () => {
  const [tree, race] = [join(folder, "lines.html"), join(folder, "race.html")];
  before(() => {
    lab("trace", "tree", "--fixed", "--values", "1,2,3,4,5,6,7,8", "--block", "4", "--html", tree);
    lab("trace", "variance", "--only", "count-slot", "--n", "16", "--html", race);
  });
  /** @type {(stepper: Locator) => Promise<string[]>} */
  const slots = (stepper) => stepper.locator(".slots:visible").first().locator(".slot").evaluateAll((all) => all.map((slot) => slot.lastChild?.textContent ?? ""));

  test("it shows the active lanes, their values and memory, and a click goes to where a value was made", () =>
    visit(browser, tree, {}, async (page) => {
      const stepper = page.locator(".lab-stepper");
      await button(stepper, "line").click();
      await page.keyboard.press("Home");
      assert.deepEqual(new Set(await slots(stepper)), new Set(["·"]));
      while (!(await stepper.locator(".rows").innerText()).includes("= 36")) await page.keyboard.press("ArrowRight");
      assert.deepEqual(await stepper.locator(".strip .active").allInnerTexts(), ["0"]);
      assert.equal((await litLines(stepper)).length, 1);
      const [atTotal, memory] = [await stepper.locator(".lanes p").innerText(), await slots(stepper)];

      // The first click leads to the load, and the second to the store by another thread.
      const twenty = stepper.locator(".rows").getByRole("button", { name: "20", exact: true }).first();
      await twenty.click();
      await twenty.click();
      assert.match(await stepper.locator(".sought").innerText(), /^thread 1\s.*20$/s);
      await button(stepper, "↩ Return").click();
      await button(stepper, "↩ Return").click();
      assert.equal(await stepper.locator(".lanes p").innerText(), atTotal);
      assert.deepEqual(await slots(stepper), memory);

      await button(stepper, "barrier").click();
      assert.match(await story(stepper), /36/);
    }));

  test("a race has a button for each of its accesses, on a phone too", () =>
    visit(browser, race, PHONE, async (page) => {
      const stepper = page.locator(".lab-stepper");
      for (const thread of [0, 1]) {
        await button(stepper, `Go to data-race: thread ${thread}'s write`).tap();
        assert.match((await litLines(stepper)).join(), /counts\[0\] =/);
        assert.equal(await stepper.locator(".sought").count(), 1);
        assert.equal(await stepper.locator(".slots .written").count(), 1);
      }
      assert.equal(await overflows(page), false);
    }));
});

describe("in the book", () => {
  const book = join(folder, "book");
  /** @type {string[]} */
  let chapters = [];
  before(() => {
    lab("book", "--out", book);
    const pages = readdirSync(book).filter((name) => name.endsWith(".html") && name !== "print.html");
    chapters = pages.map((name) => join(book, name)).filter((file) => readFileSync(file, "utf8").includes("lab-stepper"));
    assert.notEqual(chapters.length, 0, "no chapter has a stepper");
  });

  test("every stepper steps and switches on a phone, and its keys do not turn the page", async () => {
    for (const chapter of chapters) {
      await visit(browser, chapter, PHONE, async (page) => {
        const address = page.url();
        await unfold(page);
        for (const stepper of await page.locator(".lab-stepper").all()) {
          const first = await story(stepper);
          await stepper.scrollIntoViewIfNeeded();
          await stepper.press("ArrowRight");
          assert.notEqual(await story(stepper), first, chapter);
          for (const choice of await stepper.locator(".switch:visible button").all()) {
            await choice.tap();
            assert.equal(await stepper.locator(".scene:visible").count(), 1, chapter);
            assert.notDeepEqual(await litLines(stepper), [], chapter);
            assert.ok(Number((await stepper.boundingBox())?.height) < PHONE.viewport.height, chapter);
          }
        }
        assert.equal(page.url(), address);
        assert.equal(await overflows(page), false, chapter);
      });
    }
  });

  test("a stepper in view takes the arrow keys, and is whole again after Back", () =>
    visit(browser, join(book, "tree.html"), {}, async (page) => {
      const stepper = page.locator(".lab-stepper");
      const first = await story(stepper);
      await stepper.scrollIntoViewIfNeeded();
      await page.keyboard.press("ArrowRight");
      assert.match(await story(stepper), /^Up to barrier 2/);

      await page.evaluate(() => scrollTo(0, 0));
      await page.keyboard.press("ArrowRight");
      await page.waitForURL(/reduce\.html/);
      await page.goBack();
      assert.equal(await story(stepper), first);
      assert.equal(await stepper.getByRole("slider").inputValue(), "0");
    }));

  test("every lit line is shown", () =>
    visit(browser, join(book, "variance.html"), {}, async (page) => {
      const stepper = page.locator(".lab-stepper").first();
      for (let step = 0; step < 3; step++) {
        const lines = await stepper.locator(".story p:visible").getAttribute("data-lines");
        assert.equal((await litLines(stepper)).length, lines?.split(" ").length);
        assert.ok(await stepper.locator(".listing:visible").evaluate((box) => box.scrollHeight <= box.clientHeight));
        await button(stepper, "Next →").click();
      }
    }));

  test("outputs have colour, and none is wider than its box", () =>
    visit(browser, join(book, "print.html"), { viewport: { width: 1280, height: 900 } }, async (page) => {
      await unfold(page);
      const wide = await page.$$eval("pre > code", (boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length);
      assert.equal(wide, 0);
      assert.notEqual(await page.locator(".output .red", { hasText: "error[data-race]" }).count(), 0);
    }));

  test("paper has the folded answers, and names only the scene that it shows", () =>
    visit(browser, join(book, "tree.html"), {}, async (page) => {
      await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
      await page.emulateMedia({ media: "print" });
      assert.equal(await page.locator("main details:not([open])").count(), 0);
      assert.deepEqual(await page.locator(".lab-stepper button:visible").allInnerTexts(), ["only halving", "12"]);
      await page.evaluate(() => dispatchEvent(new Event("afterprint")));
      assert.equal(await page.locator("main details[open]").count(), 0);
    }));

  test("steppers follow the book's theme, not the system's", () =>
    visit(browser, chapters[0], { colorScheme: "light" }, async (page) => {
      const stepper = page.locator(".lab-stepper").first();
      assert.equal(await isDark(stepper, "background-color"), false);
      await page.getByRole("button", { name: "Change theme" }).click();
      await page.getByRole("menuitem", { name: "Navy" }).click();
      assert.equal(await isDark(stepper, "background-color"), true);
    }));
});
