// Holds the engine, off the page's thread, and answers one request at a time.
import { loadClang } from "./clang.js";

/** @import { FromWorker, ToWorker } from "../messages.js" */
/** @import { Clang } from "./clang.js" */
/** @typedef {{ memory: WebAssembly.Memory, serve: () => void }} Exports */

/** @type {(message: FromWorker) => void} */
const post = (message) => postMessage(message);

/** @type {Exports} */
let engine;
/** @type {Clang | undefined} */
let clang;
/** @type {unknown} */
let request;
/** @type {FromWorker | undefined} */
let reply;
let wantsClang = false;

/**
 * What the engine may ask for, as in web/src/bridge.rs.
 * @type {Record<string, (detail: any) => unknown>}
 */
const SERVICES = {
  request: () => request,
  reply: (detail) => void (reply = detail),
  panic: (message) => void (reply = { crash: `The lab has a bug of its own: ${message}` }),
  progress: (progress) => post({ progress }),
  clock: () => performance.now(),
  clang(invocation) {
    wantsClang = !clang;
    return clang?.(invocation);
  },
};

let answer = new Uint8Array();
const page = {
  /** @type {(start: number, length: number) => number} */
  ask(start, length) {
    const [service, detail] = JSON.parse(new TextDecoder().decode(new Uint8Array(engine.memory.buffer, start >>> 0, length)));
    answer = new TextEncoder().encode(JSON.stringify(SERVICES[service](detail) ?? null));
    return answer.length;
  },
  /** @type {(start: number) => void} */
  copy_answer: (start) => new Uint8Array(engine.memory.buffer, start >>> 0).set(answer),
};

function serve() {
  reply = undefined;
  wantsClang = false;
  try {
    engine.serve();
  } catch (error) {
    reply ??= { crash: `This is too large for a browser's memory (${error}). Try a smaller input.` };
  }
}

globalThis.onmessage = async (event) => {
  const given = /** @type {ToWorker} */ (event.data);
  try {
    engine ??= /** @type {Exports} */ ((await WebAssembly.instantiate(given.engine, { page })).exports);
    request = given.request;
    serve();
    // The engine cannot wait for the compiler to load, so a request that needed it is made again.
    if (wantsClang && given.clang) {
      post({ progress: { what: "starting the compiler", isLoading: true } });
      clang = await loadClang(given.clang);
      serve();
    }
    post(wantsClang ? { wantsClang } : /** @type {FromWorker} */ (reply));
  } catch (error) {
    post({ crash: `This browser cannot start the lab: ${/** @type {Error} */ (error).message}` });
  }
};
