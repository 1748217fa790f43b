// Fetches the site's packed files, and keeps them for the next visit.

/** @import { Download, Progress } from "./messages.js" */
/** @typedef {{ onProgress: (progress: Progress) => void, signal: AbortSignal }} Watcher */

/** Milliseconds without a byte, after which a download is said to have stalled, and is given up. */
const STALLED = 5000;
const ABANDONED = 60_000;

/** @type {(file: Download) => string} */
const address = (file) => new URL(file.name, import.meta.url).href;

// Browsers give no Cache Storage to a site on plain HTTP, and it can be full. Their ordinary cache
// is then all that there is between visits.
const openCache = async () => globalThis.caches?.open(`reduction-lab ${new URL(".", import.meta.url)}`);

/** What this page has had stays with it, so that it goes on working offline. @type {Map<Download, Blob>} */
const held = new Map();

/** @type {(file: Download, signal: AbortSignal, onBytes: (count: number) => void) => Promise<Blob>} */
async function fetchWhole(file, signal, onBytes) {
  const response = await fetch(address(file), { signal });
  if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
  const counter = new TransformStream({
    transform(chunk, stream) {
      onBytes(chunk.length);
      stream.enqueue(chunk);
    },
  });
  const bytes = await new Response(response.body.pipeThrough(counter)).arrayBuffer();
  if (bytes.byteLength !== file.size) throw new Error("the server sent something else");
  return new Blob([bytes]);
}

/** The files, still packed. `what` names them to the reader. @type {(what: string, files: Download[], watcher: Watcher) => Promise<Blob[]>} */
export async function download(what, files, { onProgress, signal }) {
  const total = files.reduce((sum, { size }) => sum + size, 0);
  const abandoned = new AbortController();
  let done = 0;
  /** @type {number[]} */
  let timers = [];
  /** @type {(count: number) => void} */
  const onBytes = (count) => {
    done += count;
    onProgress({ what: `downloading ${what} (${Math.round(total / 1e6)} MB, once)`, done, total, isLoading: true });
    timers.forEach(clearTimeout);
    timers = [
      window.setTimeout(() => onProgress({ what: `the download of ${what} has stalled. Still waiting`, done, total, isLoading: true }), STALLED),
      window.setTimeout(() => abandoned.abort(), ABANDONED),
    ];
  };

  const cache = await openCache().catch(() => undefined);
  try {
    for (const file of files) {
      let blob = held.get(file) ?? (await (await cache?.match(address(file)))?.blob());
      if (blob) {
        done += file.size;
      } else {
        onBytes(0);
        blob = await fetchWhole(file, AbortSignal.any([signal, abandoned.signal]), onBytes);
        await cache?.put(address(file), new Response(blob)).catch(() => undefined);
      }
      held.set(file, blob);
    }
    return files.map((file) => /** @type {Blob} */ (held.get(file)));
  } catch (error) {
    const why = abandoned.signal.aborted ? "nothing came for a minute" : /** @type {Error} */ (error).message.replace(/\.$/, "");
    throw new Error(`${what[0].toUpperCase()}${what.slice(1)} could not be loaded: ${why}. Check the connection.`);
  } finally {
    timers.forEach(clearTimeout);
  }
}

/** Drops what earlier versions of the site left. */
export async function forgetOldFiles() {
  const cache = await openCache().catch(() => undefined);
  const current = [WORKER, ENGINE, ...Object.values(CLANG)].map(address);
  for (const request of (await cache?.keys()) ?? []) {
    if (!current.includes(request.url)) await cache?.delete(request);
  }
}
