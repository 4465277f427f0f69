// Reads the text that packing.py wrote.

/** @typedef {[start: number, length: number]} Place */

/**
 * Put each number's bytes together again. The lowest ones were left out, and stay 0.
 * @param {Uint8Array} planes @param {number} count @param {number} width @param {number} size
 */
function joined(planes, count, width, size) {
  const bytes = new Uint8Array(count * size);
  for (let plane = 0, from = 0; plane < width; plane++) {
    for (let to = size - width + plane; to < bytes.length; to += size) bytes[to] = planes[from++];
  }
  return bytes.buffer;
}

/** @param {string} text */
export const unpack = async (text) => {
  const letters = atob(text);
  const deflated = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) deflated[i] = letters.charCodeAt(i);
  const stream = new Response(deflated).body?.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const [head, whole, real, width] = new Uint32Array(bytes.buffer, 0, 4);
  const integers = new Int32Array(joined(bytes.subarray(16 + head), whole, 4, 4));
  for (let i = 1; i < whole; i++) integers[i] += integers[i - 1];
  return {
    tables: JSON.parse(new TextDecoder().decode(bytes.subarray(16, 16 + head))),
    integers,
    floats: new Float64Array(joined(bytes.subarray(16 + head + 4 * whole), real, width, 8)),
  };
};
