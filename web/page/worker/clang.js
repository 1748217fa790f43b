// Runs @yowasp/clang as the engine tells it to.
import { unpack } from "../unpack.js";

/** @import { Tree } from "@yowasp/clang" */
/** @typedef {{ arguments: string[], files: [path: string, text: string][], output: string }} Invocation */
/** @typedef {(invocation: Invocation) => { ir: string | null, messages: string }} Clang */

/** @type {(files: Invocation["files"]) => Tree} */
function tree(files) {
  /** @type {Tree} */
  const root = {};
  for (const [path, text] of files) {
    const folders = path.split("/");
    const name = /** @type {string} */ (folders.pop());
    folders.reduce((parent, folder) => /** @type {Tree} */ (parent[folder] ??= {}), root)[name] = text;
  }
  return root;
}

/** @type {(packed: Record<string, Blob>) => Promise<Clang>} */
export async function loadClang(packed) {
  // The package takes hold of `fetch` as it loads, and has no other way to be given its files.
  globalThis.fetch = async (url) => unpack(packed[String(url).replace(/.*\//, "")]);
  const { runLLVM, Exit } = await import("@yowasp/clang");
  await runLLVM(undefined, {}, { fetchProgress() {} });

  return (invocation) => {
    const decoder = new TextDecoder();
    let messages = "";
    /** @type {(bytes: Uint8Array | null) => void} */
    const stderr = (bytes) => void (messages += bytes ? decoder.decode(bytes, { stream: true }) : "");
    try {
      const options = { synchronously: true, decodeASCII: false, stdout: null, stderr };
      const files = /** @type {Tree} */ (runLLVM(["clang", ...invocation.arguments], tree(invocation.files), options));
      return { ir: new TextDecoder().decode(/** @type {Uint8Array} */ (files[invocation.output])), messages };
    } catch (error) {
      // Each run has an instance of its own, so even a crash spoils nothing.
      return { ir: null, messages: error instanceof Exit ? messages : `${messages}error: clang stopped: ${error}\n` };
    }
  };
}
