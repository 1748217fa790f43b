// A link that holds a kernel. It is all after the `#`, which a browser never sends to the server.
//
// `size` comes first and counts the encoded text, so a link that was cut short is known for one.
import { strFromU8, strToU8 } from "fflate";

/** @typedef {"code" | "flags"} Part */
/** @typedef {{ exercise?: string, code?: string, flags?: string }} Contents */

/** @type {Part[]} */
const PARTS = ["code", "flags"];

/** @type {(text: string) => string} */
const encode = (text) => btoa(strFromU8(strToU8(text), true)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
/** @type {(code: string) => string} */
const decode = (code) => strFromU8(strToU8(atob(code.replaceAll("-", "+").replaceAll("_", "/")), true));

/** A sentence's last mark often sticks to a link. */
export const fragment = () => new URLSearchParams(location.hash.slice(1).replace(/[.,;:!?)\]]+$/, ""));

export const holdsKernel = () => fragment().has("size") || fragment().has("code");

/** @type {(page: string, contents: Contents) => string} */
export function link(page, contents) {
  const texts = PARTS.flatMap((part) => (contents[part] === undefined ? [] : [[part, encode(contents[part])]]));
  const size = texts.reduce((sum, [, code]) => sum + code.length, 0);
  const names = contents.exercise ? [["exercise", contents.exercise]] : [];
  return new URL(`${page}#${new URLSearchParams([["size", String(size)], ...names, ...texts])}`, location.href).href;
}

/** A link of the first format has no size. It ends with its flags, or an answer's last brace. @type {(contents: Contents) => boolean} */
const looksWhole = ({ exercise, code = "", flags }) => (exercise ? code.includes("}") && code.split("{").length === code.split("}").length : flags !== undefined);

/** What the link that opened this page holds. @type {() => Contents & { isDoubtful: boolean }} */
export function opened() {
  const given = fragment();
  const damaged = new Error("This link is damaged: it may have been cut short. Ask for it again.");
  const codes = PARTS.filter((part) => given.has(part)).map((part) => [part, String(given.get(part))]);
  const size = codes.reduce((sum, [, code]) => sum + code.length, 0);
  if (!given.has("code") || (given.has("size") && Number(given.get("size")) !== size)) throw damaged;
  try {
    const contents = { exercise: given.get("exercise") ?? undefined, ...Object.fromEntries(codes.map(([part, code]) => [part, decode(code)])) };
    return { ...contents, isDoubtful: !given.has("size") && !looksWhole(contents) };
  } catch {
    throw damaged;
  }
}
