// Where the entries of an array of any rank go in a heat map.
//
// The last two axes make a block, and the blocks of the other axes are laid side by side. Of a
// large array, a window is shown: the part that holds the chosen entry.

import { coordinates, entryAt, sizeOf } from "./graph.js";

const MOST_CELLS = 4096;
/** In pixels. A cell is no smaller than the first, if a window can help it. */
const [SMALLEST, TALLEST, WIDEST] = [3, 56, 104];
/** Between blocks, in cells. */
const GAP = 0.5;

/**
 * @param {number[]} shape @param {number} chosen An entry.
 * @param {number} width @param {number} height The room, in pixels.
 */
export function tiling(shape, chosen, width, height) {
  const rank = shape.length;
  const fitting = (/** @type {number} */ room) => Math.max(1, Math.floor(room / SMALLEST));
  const most = rank === 1 ? [MOST_CELLS] : [fitting(height), fitting(width)];
  const spans = shape.map(() => 1);
  for (let axis = rank - 1; axis >= 0; axis--) {
    const room = Math.min(MOST_CELLS, (fitting(width) * fitting(height)) / 3);
    if (axis >= rank - 2) spans[axis] = Math.min(shape[axis], most.at(axis - rank) ?? 1);
    else if (sizeOf(spans) * shape[axis] <= room) spans[axis] = shape[axis];
    else break;
  }
  const from = coordinates(chosen, shape).map((at, axis) =>
    Math.min(at - (at % spans[axis]), shape[axis] - spans[axis]),
  );
  // A long vector goes on over several rows, of 10, 20, 50 or 100 entries.
  const wrap = [10, 20, 50, 100].find((count) => count ** 2 >= spans[0]) ?? 100;
  const columns =
    rank === 1 ? Math.min(spans[0], spans[0] > 16 || width < 500 ? wrap : 16) : spans[rank - 1];
  const [block, blocks] = [sizeOf(spans.slice(-2)), sizeOf(spans.slice(0, -2))];
  const rows = Math.ceil(block / columns);
  const extent = (/** @type {number} */ across) => [
    across * (columns + GAP) - GAP,
    Math.ceil(blocks / across) * (rows + GAP) - GAP,
  ];
  const side = (/** @type {number} */ across) =>
    Math.min(width / extent(across)[0], height / extent(across)[1]);
  // With two axes of blocks, each has its own direction. With one, take what gives the largest cells.
  const counts = Array.from({ length: blocks }, (_, i) => i + 1);
  const inner = spans[rank - 3] ?? 1;
  const across =
    1 < inner && inner < blocks ? inner : counts.reduce((a, b) => (side(b) >= side(a) ? b : a));
  const zoom = Math.max(1, innerWidth / 1280);
  const tall = Math.min(side(across), zoom * TALLEST);
  const wide = Math.min(width / extent(across)[0], tall >= 16 ? zoom * WIDEST : 2 * tall);
  const cells = Array.from({ length: block * blocks }, (_, i) => {
    const [which, within] = [Math.floor(i / block), i % block];
    return {
      entry: entryAt(
        coordinates(i, spans).map((at, axis) => from[axis] + at),
        shape,
      ),
      x: wide * ((which % across) * (columns + GAP) + (within % columns)),
      y: tall * (Math.floor(which / across) * (rows + GAP) + Math.floor(within / columns)),
    };
  });
  const parts = spans.map((span, axis) => {
    if (span === shape[axis]) return ":";
    return span === 1 ? `${from[axis]}` : `${from[axis]}:${from[axis] + span}`;
  });
  return {
    cells,
    wide,
    tall,
    columns,
    width: wide * extent(across)[0],
    height: tall * extent(across)[1],
    /** Such as "[3, :, :]", or "" if it is all in view. */
    window: cells.length < sizeOf(shape) ? `[${parts.join(", ")}]` : "",
  };
}
