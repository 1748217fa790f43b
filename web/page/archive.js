// A workspace to and from the reader's disk.
import { strToU8, unzipSync, zipSync } from "fflate";

import { button, element } from "./dom.js";

/** @import { Files } from "./messages.js" */

const FOLDER = "lab-exercises";
/** More than a browser will store. */
const MAX_BYTES = 16 << 20;
const WANTED = /\.(cu|flags|json)$/;

/** @type {(name: string, contents: BlobPart) => void} */
export function saveFile(name, contents) {
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @type {(files: Files) => void} */
export function saveWorkspace(files) {
  const entries = Object.entries(files).map(([path, text]) => [`${FOLDER}/${path}`, strToU8(text)]);
  saveFile(`${FOLDER}.zip`, /** @type {Uint8Array<ArrayBuffer>} */ (zipSync(Object.fromEntries(entries))));
}

/** In UTF-8, or as its byte order mark says. @type {(bytes: Uint8Array) => Promise<string>} */
const decode = (bytes) =>
  new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(String(reader.result)) });
    reader.readAsText(new Blob([/** @type {Uint8Array<ArrayBuffer>} */ (bytes)]));
  });

/** A button that asks for files. @type {(properties: Partial<HTMLInputElement>, title: string, use: (chosen: File[]) => unknown) => HTMLElement[]} */
export function loadButton(properties, title, use) {
  const picker = element("input", { type: "file", hidden: true, ...properties });
  picker.onchange = () => {
    const chosen = [...(picker.files ?? [])];
    picker.value = "";
    if (chosen.length > 0) use(chosen);
  };
  return [button("Load", () => picker.click(), { title }), picker];
}

/** The text in some zip archives or loose files. @type {(chosen: File[]) => Promise<Files>} */
export async function readFiles(chosen) {
  let total = 0;
  /** @type {(bytes: number) => true} */
  const count = (bytes) => {
    if ((total += bytes) > MAX_BYTES) throw new Error(`it is past the limit of ${MAX_BYTES >> 20} MiB`);
    return true;
  };
  /** @type {[string, Uint8Array][]} */
  const entries = [];
  for (const file of chosen) {
    try {
      count(file.size);
      const bytes = new Uint8Array(await file.arrayBuffer());
      const isZip = /\.zip$/i.test(file.name);
      const inside = isZip ? unzipSync(bytes, { filter: ({ name, originalSize }) => WANTED.test(name) && count(originalSize) }) : { [file.name]: bytes };
      entries.push(...Object.entries(inside));
    } catch (error) {
      throw new Error(`${file.name} cannot be read: ${/** @type {Error} */ (error).message}. Nothing was changed.`);
    }
  }
  return Object.fromEntries(await Promise.all(entries.map(async ([path, bytes]) => [path, await decode(bytes)])));
}
