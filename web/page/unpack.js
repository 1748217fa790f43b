/** A file that bundle.js packed. Only WebAssembly's compiler reads the type. @type {(packed: Blob, type?: string) => Response} */
export const unpack = (packed, type = "application/wasm") =>
  new Response(packed.stream().pipeThrough(new DecompressionStream("gzip")), { headers: { "content-type": type } });
