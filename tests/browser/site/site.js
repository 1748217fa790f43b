// Serves the live site as a plain server would, from a sub-folder. SITE names what `web/build` wrote.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createReadStream, existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { after } from "node:test";

import { launch } from "../browser.js";

/** @import { AddressInfo } from "node:net" */
/** @import { BrowserContextOptions, Locator, Page } from "playwright-core" */

const FOLDER = "/course/gpu/";
/** @type {Record<string, string>} */
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

export const site = process.env.SITE ?? "";
assert.ok(existsSync(join(site, "live")), "set SITE to a folder that web/build wrote");

export const NOTHING = /$^/;
export const LAPTOP = { viewport: { width: 1366, height: 650 } };
export const PHONE = { viewport: { width: 360, height: 740 } };

/** The files that have been asked for, those to refuse, and those to leave unanswered. */
export const traffic = { asked: /** @type {string[]} */ ([]), refused: NOTHING, stalled: NOTHING };

const server = createServer((request, response) => {
  const path = new URL(request.url ?? "", "http://localhost").pathname;
  const file = join(site, path.slice(FOLDER.length));
  traffic.asked.push(path);
  if (traffic.stalled.test(path)) return;
  if (!path.startsWith(FOLDER) || !existsSync(file) || traffic.refused.test(path)) return response.writeHead(404).end();
  createReadStream(file).pipe(response.writeHead(200, { "content-type": TYPES[extname(file)] ?? "application/octet-stream" }));
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(undefined)));
export const home = `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}${FOLDER}`;

const folder = mkdtempSync(join(tmpdir(), "lab-browser-"));
const downloads = join(folder, "downloads");
mkdirSync(downloads);

const browser = await launch(downloads);
after(async () => {
  await browser.close();
  server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
});

/**
 * Opens `path` as a new reader and runs `use`. Fails on an exception, or a request to anywhere else.
 * @type {(path: string, use: (page: Page) => Promise<void>, options?: BrowserContextOptions) => Promise<void>}
 */
export async function read(path, use, options) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(90_000);
  /** @type {string[]} */
  const problems = [];
  context.on("weberror", (error) => problems.push(error.error().message));
  context.on("request", (request) => request.url().startsWith(home) || /^(blob|data):/.test(request.url()) || problems.push(request.url()));
  Object.assign(traffic, { asked: [], refused: NOTHING, stalled: NOTHING });
  try {
    const page = await context.newPage();
    await page.goto(home + path);
    await use(page);
    assert.deepEqual(problems, []);
  } finally {
    await context.close();
  }
}

/** @type {(within: Page | Locator, name: string) => Promise<void>} */
export const press = (within, name) => within.getByRole("button", { name, exact: true }).first().click();

/** Waits until a live part shows `text`. @type {(page: Page, text: string | RegExp) => Promise<void>} */
export const sees = (page, text) => page.locator(".live:visible, .live-alert:visible", { hasText: text }).first().waitFor();

/** @type {(page: Page, text: string) => Promise<void>} */
export async function write(page, text) {
  await page.locator(".cm-content").click();
  await page.keyboard.press("Control+a");
  await page.keyboard.press("Backspace");
  await page.keyboard.insertText(text);
  // The editor reads a change in its next frame.
  await page.evaluate(() => new Promise(requestAnimationFrame));
}

/** Waits until the verdict above the report shows `text`. @type {(page: Page, text: string | RegExp) => Promise<void>} */
export const verdict = (page, text) => page.locator(".live-verdict[aria-busy=false]:visible", { hasText: text }).first().waitFor();

/** The reports on the page, once none is awaited. @type {(page: Page) => Promise<string>} */
export async function reports(page) {
  await page.locator(".live-report[aria-busy=true]").first().waitFor({ state: "detached" });
  return (await page.locator(".live-report").allTextContents()).join("\n");
}

/** @type {(page: Page) => Promise<Record<string, string>>} */
export const storage = (page) => page.evaluate(() => Object.fromEntries(Object.entries(localStorage).filter(([key]) => key.startsWith("reduction-lab/"))));

/** @type {(page: Page, entries: Record<string, string>) => Promise<void>} */
export const store = (page, entries) => page.evaluate((entries) => void Object.assign(localStorage, entries), entries);

/** @type {(page: Page, files: Record<string, string | Buffer>) => Promise<void>} */
export const load = (page, files) =>
  page.locator("input[type=file]").setInputFiles(Object.entries(files).map(([name, bytes]) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(bytes) })));

/** A zip file's last record. */
const ZIP_END = "PK\x05\x06";

/** Downloads the workspace and unpacks it. @type {(page: Page, name: string) => Promise<{ zip: string, workspace: string }>} */
export async function download(page, name) {
  const earlier = readdirSync(downloads);
  await press(page, "Download");
  // Firefox does not tell Playwright of a download that a page made itself.
  for (let tries = 0; tries < 600; tries++) {
    await page.waitForTimeout(100);
    const saved = readdirSync(downloads).filter((file) => !earlier.includes(file) && !/\.(part|crdownload)$/.test(file));
    const bytes = saved.map((file) => readFileSync(join(downloads, file))).find((bytes) => bytes.includes(ZIP_END));
    if (bytes) {
      const zip = join(folder, `${name}.zip`);
      writeFileSync(zip, bytes);
      execFileSync("python3", ["-m", "zipfile", "-e", zip, join(folder, name)]);
      return { zip, workspace: join(folder, name, "lab-exercises") };
    }
  }
  assert.fail("nothing was downloaded");
}
