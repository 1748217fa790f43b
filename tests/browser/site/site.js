// Serves the live site as a plain server would, from a sub-folder. SITE names what `web/build` wrote.
import assert from "node:assert/strict";
import { createReadStream, existsSync } from "node:fs";
import { createServer } from "node:http";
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

/** The files that have been asked for, and those to refuse. */
export const traffic = { asked: /** @type {string[]} */ ([]), refused: /$^/ };

const server = createServer((request, response) => {
  const path = new URL(request.url ?? "", "http://localhost").pathname;
  const file = join(site, path.slice(FOLDER.length));
  traffic.asked.push(path);
  if (!path.startsWith(FOLDER) || !existsSync(file) || traffic.refused.test(path)) return response.writeHead(404).end();
  createReadStream(file).pipe(response.writeHead(200, { "content-type": TYPES[extname(file)] ?? "application/octet-stream" }));
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(undefined)));
export const home = `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}${FOLDER}`;

const browser = await launch();
after(async () => {
  await browser.close();
  server.close();
});

/**
 * Opens `path` as a new reader and runs `use`. Fails on an exception, or a request to anywhere else.
 * @type {(path: string, use: (page: Page) => Promise<void>, options?: BrowserContextOptions) => Promise<void>}
 */
export async function read(path, use, options) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(180_000);
  /** @type {string[]} */
  const problems = [];
  context.on("weberror", (error) => problems.push(error.error().message));
  context.on("request", (request) => request.url().startsWith(home) || /^(blob|data):/.test(request.url()) || problems.push(request.url()));
  Object.assign(traffic, { asked: [], refused: /$^/ });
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
  await page.keyboard.insertText(text);
}
