// Makes the folder that `lab book --live` adds to the site: node bundle.js ENGINE.wasm FOLDER [--quick]
//
// Every name holds a hash of the contents, so that no cache can serve half of an old site.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { gzipAsync } from "@gfx/zopfli";
import { build } from "esbuild";

/** @import { BuildOptions } from "esbuild" */
/** @import { Download } from "./page/messages.js" */

const [engine, folder] = process.argv.slice(2, 4).map((path) => resolve(path));
const here = import.meta.dirname;
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });

/**
 * The page unpacks these itself, so they are small on any server. A name that ended in `.gz`
 * would have some servers tell the browser to unpack them first.
 * @type {(file: string, bytes: Uint8Array) => Download}
 */
function publish(file, bytes) {
  const name = `${file}-${createHash("sha256").update(bytes).digest("hex").slice(0, 8)}.bin`;
  writeFileSync(join(folder, name), bytes);
  return { name, size: bytes.length };
}

/** @type {Set<string>} */
const packages = new Set();

/** Returns the entry's own output. @type {(entry: string, options: BuildOptions) => Promise<string>} */
async function bundle(entry, options) {
  const { metafile } = await build({
    absWorkingDir: here,
    entryPoints: [entry],
    outdir: folder,
    entryNames: "[name]-[hash]",
    bundle: true,
    format: "esm",
    minify: true,
    ...options,
    metafile: true,
  });
  for (const input of Object.keys(metafile.inputs)) {
    input.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.slice(0, 1).forEach((path) => packages.add(path));
  }
  const [output] = Object.entries(metafile.outputs).filter(([, { entryPoint }]) => entryPoint === entry);
  return basename(output[0]);
}

/** @type {(path: string) => string} */
function licence(path) {
  const { name, license, author } = JSON.parse(readFileSync(join(here, path, "package.json"), "utf8"));
  const file = readdirSync(join(here, path)).find((file) => /^licen[cs]e/i.test(file));
  return `${name}\n\n${file ? readFileSync(join(here, path, file), "utf8") : `${license} licence. By ${author}.\n`}`;
}

const clang = join(here, "node_modules/@yowasp/clang/gen");
const parts = readdirSync(clang).filter((name) => /\.(wasm|tar)$/.test(name));
// Zopfli takes half a minute to make the same format a twentieth smaller.
const squeeze = process.argv.includes("--quick") ? gzipSync : (/** @type {Uint8Array} */ bytes) => gzipAsync(bytes, { numiterations: 10 });
const ENGINE = publish("engine.wasm", await squeeze(readFileSync(engine)));
const CLANG = Object.fromEntries(parts.map((name) => [name, publish(name, gzipSync(readFileSync(join(clang, name))))]));

// A worker starts from memory, so it is one file, and has no address from which to name others.
const worker = join(folder, await bundle("page/worker/main.js", { external: ["node:*"], define: { "import.meta.url": '"clang:/"' } }));
const WORKER = publish("worker.js", await squeeze(readFileSync(worker)));
rmSync(worker);

const define = Object.fromEntries(Object.entries({ WORKER, ENGINE, CLANG }).map(([name, value]) => [name, JSON.stringify(value)]));
writeFileSync(
  join(folder, "head.html"),
  `<link rel="stylesheet" href="live/${await bundle("page/live.css", {})}">
<script type="module" src="live/${await bundle("page/main.js", { splitting: true, loader: { ".cu": "text" }, define })}"></script>
`,
);
const LLVM = "clang and libc++ are from the LLVM Project, under the Apache License 2.0 with LLVM Exceptions.\n";
writeFileSync(join(folder, "licences.txt"), [LLVM, ...[...packages].sort().map(licence)].join("\n---\n\n"));

/** @type {(downloads: Download[]) => string} */
const megabytes = (downloads) => (downloads.reduce((sum, { size }) => sum + size, 0) / 1e6).toFixed(2);
console.error(`Gzipped, the engine is ${megabytes([ENGINE, WORKER])} MB and the compiler ${megabytes(Object.values(CLANG))} MB.`);
