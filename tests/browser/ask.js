// Puts requests to the site's own worker, with no browser: a JSON list in, and a list of replies out.
// SITE names what `web/build` wrote.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";

assert.ok(process.env.SITE, "set SITE to a folder that web/build wrote");
const live = join(process.env.SITE, "live");
const names = readdirSync(live).filter((name) => name.endsWith(".bin"));
const packed = Object.fromEntries(names.map((name) => [name.replace(/-\w+\.bin$/, ""), readFileSync(join(live, name))]));

const engine = await WebAssembly.compile(gunzipSync(packed["engine.wasm"]));
const clang = Object.fromEntries(Object.entries(packed).map(([name, bytes]) => [name, new Blob([bytes])]));
await import(`data:text/javascript;base64,${gunzipSync(packed["worker.js"]).toString("base64")}`);

/** @type {object[]} */
const replies = [];
/** @type {any} */
const worker = globalThis;
worker.postMessage = (/** @type {object} */ message) => void ("progress" in message || replies.push(message));
for (const request of /** @type {object[]} */ (await json(process.stdin))) {
  await worker.onmessage({ data: { request, engine, clang } });
}
console.log(JSON.stringify(replies));
