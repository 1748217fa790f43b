// The page's side of a worker. It starts when it is first asked something.
//
// The page holds all that a worker is made from, so another can start with no network.
import { download, forgetOldFiles } from "./download.js";
import { unpack } from "./unpack.js";

/** @import { Watcher } from "./download.js" */
/** @import { Calls, FromWorker, ToWorker } from "./messages.js" */

/** @type {{ script: string, engine: WebAssembly.Module } | undefined} */
let parts;
/** @type {ToWorker["clang"]} */
let clang;

/** @type {(watcher: Watcher) => Promise<NonNullable<typeof parts>>} */
export async function loadEngine(watcher) {
  if (!parts) {
    const [script, engine] = await download("the lab", [WORKER, ENGINE], watcher);
    parts = {
      script: URL.createObjectURL(await unpack(script, "text/javascript").blob()),
      engine: await WebAssembly.compileStreaming(unpack(engine)),
    };
    void forgetOldFiles();
  }
  return parts;
}

/** @type {(watcher: Watcher) => Promise<void>} */
async function loadClang(watcher) {
  const blobs = await download("the compiler", Object.values(CLANG), watcher);
  clang = Object.fromEntries(Object.keys(CLANG).map((name, index) => [name, blobs[index]]));
}

/** For a call that nobody watches or stops. @type {Watcher} */
const UNWATCHED = { onProgress() {}, signal: new AbortController().signal };

class Engine {
  /** @type {Worker | undefined} */
  #worker;
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();

  /** Calls take their turns. @type {<Name extends keyof Calls>(call: Name, detail: Calls[Name][0], watcher?: Watcher) => Promise<Calls[Name][1]>} */
  call(call, detail, watcher = UNWATCHED) {
    const reply = this.#last.then(() => this.#serve({ [call]: detail }, watcher));
    this.#last = reply.catch(() => undefined);
    // One that is stopped does not wait for its turn to say so.
    const { signal } = watcher;
    return new Promise((resolve, reject) => {
      const stop = () => reject(signal.reason);
      signal.addEventListener("abort", stop);
      reply.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
    });
  }

  /** @type {(request: object, watcher: Watcher) => Promise<any>} */
  async #serve(request, watcher) {
    const { script, engine } = await loadEngine(watcher);
    watcher.signal.throwIfAborted();
    const worker = (this.#worker ??= new Worker(script, { type: "module" }));
    const reply = await this.#ask(worker, { request, engine, clang }, watcher);
    if ("wantsClang" in reply) {
      await loadClang(watcher);
      return this.#serve(request, watcher);
    }
    if ("Ok" in reply) return reply.Ok;
    if ("crash" in reply) this.#discard();
    throw new Error("crash" in reply ? reply.crash : reply.Err);
  }

  /** @type {(worker: Worker, message: ToWorker, watcher: Watcher) => Promise<Exclude<FromWorker, { progress: unknown }>>} */
  #ask(worker, message, { onProgress, signal }) {
    const answered = new AbortController();
    const listening = { signal: answered.signal };
    return new Promise((resolve) => {
      // Nothing but ending its worker can interrupt a run.
      signal.addEventListener("abort", () => resolve({ crash: "Stopped." }), listening);
      worker.addEventListener("error", () => resolve({ crash: "This browser cannot start the lab." }), listening);
      worker.addEventListener("message", ({ data }) => ("progress" in data ? onProgress(data.progress) : resolve(data)), listening);
      worker.postMessage(message);
    }).finally(() => answered.abort());
  }

  #discard() {
    this.#worker?.terminate();
    this.#worker = undefined;
  }
}

/** For forms and records, which must not wait behind a run. */
export const quickEngine = new Engine();
/** For runs. It holds the compiler, once that is wanted. */
export const runEngine = new Engine();
