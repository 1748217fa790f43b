// The programs that the browser tests need. BROWSER is `chromium` or `firefox`.
// LAB, CHROMIUM and FIREFOX override where they are found.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

/** @import { Browser, BrowserContextOptions, Page } from "playwright-core" */

const suffix = process.platform === "win32" ? ".exe" : "";

/** @type {(...args: string[]) => string} */
export function lab(...args) {
  const built = fileURLToPath(new URL(`../../target/debug/lab${suffix}`, import.meta.url));
  return execFileSync(process.env.LAB ?? built, args, { stdio: ["ignore", "pipe", "inherit"], encoding: "utf8" });
}

/** @type {(variable: string, names: string[]) => string} */
function program(variable, names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = names.flatMap((name) => folders.map((folder) => join(folder, name + suffix)));
  const path = process.env[variable] ?? candidates.find(existsSync);
  assert.ok(path, `put ${names[0]} on PATH, or set ${variable} to its path`);
  return path;
}

/**
 * Firefox is the ordinary build, over WebDriver BiDi. From 1.65, Playwright sends a command that its ESR lacks.
 * @type {(downloadsPath?: string) => Promise<Browser>}
 */
export function launch(downloadsPath) {
  if (process.env.BROWSER === "firefox") return firefox.launch({ channel: "moz-firefox", downloadsPath, executablePath: program("FIREFOX", ["firefox", "firefox-esr"]) });
  const executablePath = program("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);
  return chromium.launch({ executablePath, downloadsPath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Opens `file` and runs `use`. Fails on a console error, an exception or any use of the network.
 * @type {(browser: Browser, file: string, options: BrowserContextOptions, use: (page: Page) => Promise<void>) => Promise<void>}
 */
export async function visit(browser, file, options, use) {
  const page = await browser.newPage({ offline: true, ...options });
  /** @type {string[]} */
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => /^(file|data):/.test(request.url()) || problems.push(request.url()));
  try {
    await page.goto(pathToFileURL(file).href);
    await use(page);
    assert.deepEqual(problems, []);
  } finally {
    await page.close();
  }
}
