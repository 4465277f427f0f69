// Zero times infinity, for single numbers. It follows `autograd/singular/`, which explains it.
// A node of *order* k moves by about ε to the power k when a variable is nudged by ε.

import { operations, output, variables } from "./graph.js";

/** @import { Operation } from "./graph.js" */
/** @typedef {{order: number, beatsOuter: boolean, beatsInner: boolean, tip: boolean}} Slope */
/** @typedef {{order: number, sources: bigint}} Movement */

const [STEADY, WILD] = [Infinity, -6];
const isInfinite = (/** @type {number} */ x) => Math.abs(x) === Infinity;

/**
 * For each op that needs care, the kind of each slope: first the quick way, then the thorough.
 * @param {number[]} values
 * @param {number[][]} locals
 */
export const carefulAttempts = function* (values, locals) {
  const isNan = (/** @type {number} */ node) => Number.isNaN(values[node]);
  if (isNan(output) && variables.some(isNan)) return;
  /** @type {Map<number, Operation>} The singular points, and all that follows them. */
  const after = new Map();
  for (const [node, each] of operations) {
    const total = each.tracked.reduce((sum, i) => sum + locals[node][i], values[node]);
    if (!Number.isFinite(total) || each.operands.some((x) => after.has(x))) after.set(node, each);
  }
  if (after.size < operations.size) {
    const used = [...after.values()].flatMap((each) => each.tracked.map((i) => each.operands[i]));
    yield nudge(
      after,
      used.map((node) => [node, { order: 1, sources: 1n }]),
      values,
      locals,
    );
  }
  yield nudge(
    operations,
    variables.map((node, bit) => [node, { order: 1, sources: 1n << BigInt(bit % 8192) }]),
    values,
    locals,
  );
};

/**
 * @param {Map<number, Operation>} chosen
 * @param {[number, Movement][]} start
 * @param {number[]} values
 * @param {number[][]} locals
 */
function nudge(chosen, start, values, locals) {
  const movements = new Map(start);
  /** @type {Map<number, Slope[]>} */
  const found = new Map();
  for (const [node, each] of chosen) {
    const moves = each.operands.map((x) => movements.get(x) ?? { order: STEADY, sources: 0n });
    const seen = each.operands.map((operand) => values[operand]);
    const slopes = classify(each, seen, values[node], locals[node], moves);
    found.set(node, slopes);
    const order = each.tracked.reduce(
      (least, i) => Math.min(least, whole(slopes[i].order)),
      STEADY,
    );
    movements.set(node, {
      order: isInfinite(values[node]) && order !== WILD ? STEADY : order,
      sources: moves.reduce((bits, move) => bits | move.sources, 0n),
    });
  }
  return found;
}

/** @param {number} order */
function whole(order) {
  const near = Math.round(order);
  if (order === STEADY) return STEADY;
  if (!(near >= 1 && Math.abs(order - near) < 0.05)) return WILD;
  return near > 5 ? 4 + (near % 2) : near;
}

/**
 * @param {Operation} operation
 * @param {number[]} seen
 * @param {number} result
 * @param {number[]} local
 * @param {Movement[]} moves
 */
function classify({ kind, tracked }, seen, result, local, moves) {
  const orders = moves.map(({ order }, i) =>
    Number.isNaN(local[i]) && order !== STEADY ? WILD : order,
  );
  const masked = isInfinite(result) && seen.some((x, i) => isInfinite(x) && orders[i] === STEADY);
  const atKink = kind.kink(seen, 0)[0] !== 0;
  const special = (/** @type {number} */ i) =>
    isInfinite(local[i]) || (local[i] === 0 && (atKink || !kind.piecewise));
  /** @type {Slope[]} */
  const slopes = [];
  if (!tracked.some(special)) {
    for (const i of tracked) {
      const zero = local[i] === 0;
      slopes[i] = {
        order: zero || masked ? STEADY : orders[i],
        beatsOuter: zero,
        beatsInner: zero,
        tip: false,
      };
    }
    return slopes;
  }

  /** @type {(chosen: number[], step: number) => number[]} */
  const nudged = (chosen, step) => {
    const moved = [...seen];
    for (const i of chosen.filter((i) => moves[i].order !== STEADY)) {
      const size =
        seen[i] === 0 ? Number.EPSILON ** 0.5 : 1024 * Number.EPSILON * Math.abs(seen[i]);
      moved[i] += step * (2 + Math.sin(i)) * size;
    }
    return kind.local(moved, kind.forward(moved, 0)[0]);
  };
  const [right, left, further] = [1, -1, 2].map((step) => nudged(tracked, step));
  const steadyZeros = [...seen.keys()].filter((i) => seen[i] === 0 && orders[i] === STEADY);
  const fromPole = tracked.some((i) => isInfinite(seen[i]) && orders[i] === WILD);
  const fastest = Math.max(...tracked.map((i) => (orders[i] === STEADY ? 1 : orders[i])));
  const finite = Number.isFinite(result);

  for (const i of tracked) {
    const [zero, infinite, before] = [local[i] === 0, isInfinite(local[i]), orders[i]];
    const stays = zero && right[i] === 0 && left[i] === 0;
    const kink = zero && atKink && !stays;
    const hasZeroFactor = steadyZeros.some((other) => other !== i);
    let flat = kind.piecewise ? zero && !kink : stays && (hasZeroFactor || kind.users);
    if (zero && !stays) {
      const group = tracked.filter((other) => moves[other].sources & moves[i].sources);
      flat ||= group.length < tracked.length && [1, -1].every((by) => nudged(group, by)[i] === 0);
    }
    const saturated = stays && finite && !fromPole;
    const overflowed = infinite && isInfinite(right[i]) && isInfinite(left[i]) && seen[i] !== 0;
    const even = before === STEADY || (before > 0 && before % 2 === 0);
    const tip = infinite && !overflowed && finite && even && seen.every(Number.isFinite);
    const growth = Math.log2(further[i] / right[i]);

    let order = before;
    if (zero && !flat && Number.isNaN(left[i]) && !even) order = WILD;
    else if (flat || saturated || masked || before === STEADY) order = STEADY;
    else if (kink || overflowed) order = before;
    else if (tip) order = before * (1 + growth);
    else if (infinite) order = WILD;
    else if (zero) order = before + growth * fastest;
    slopes[i] = { order, beatsOuter: flat || kink || tip, beatsInner: flat || saturated, tip };
  }
  return slopes;
}
