// The recorded graph, as `replay.py` wrote it.

import { data } from "../scripts/data.js";
import { primitive } from "./primitives.js";

/**
 * @typedef {(number | [first: number, step: number, count: number])[]} Runs
 * @typedef {[steps: (number | string | [string, ...number[]])[], results: number[]]} Program
 * @typedef {(inputs: number[], output: number) => number[]} Run
 *
 * @typedef {object} Replay
 * @property {{forward: Program, local: Program, taught: Program | null, kink: Program,
 *   piecewise: boolean, users: boolean}[]} kinds
 * @property {(number | string | [number, ...Runs])[]} nodes A number, or a kind and how far
 *   back each operand is.
 * @property {number} output
 * @property {string} name The output's.
 * @property {number | string} seed
 * @property {boolean} backward
 * @property {Runs} inputs
 * @property {string[]} names The inputs'.
 * @property {Runs} frozen
 * @property {Runs} learning
 * @property {Record<string, string>} conventions
 *
 * @typedef {{forward: Run, local: Run, taught: Run, kink: Run, piecewise: boolean,
 *   users: boolean}} Kind
 * @typedef {{node: number, kind: Kind, operands: number[], tracked: number[]}} Operation
 */

export const replay = /** @type {Replay | undefined} */ (data.replay);

/** @param {Runs} runs */
export const unpacked = (runs) =>
  runs.flatMap((run) =>
    Array.isArray(run) ? Array.from({ length: run[2] }, (_, i) => run[0] + i * run[1]) : run,
  );

/**
 * @param {Program} program
 * @returns {Run}
 */
function runner([steps, results]) {
  const instructions = steps.map((step) => {
    if (!Array.isArray(step)) return { work: () => Number(step), a: 0, b: 0, c: 0 };
    const [name, a, b = 0, c = 0] = step;
    return { work: primitive(name), a, b, c };
  });
  return (inputs, output) => {
    const cells = [...inputs, output];
    for (const { work, a, b, c } of instructions) cells.push(work(cells[a], cells[b], cells[c]));
    return results.map((place) => cells[place]);
  };
}

const kinds = (replay?.kinds ?? []).map((kind) => ({
  ...kind,
  forward: runner(kind.forward),
  local: runner(kind.local),
  taught: runner(kind.taught ?? kind.local),
  kink: runner(kind.kink),
}));

export const output = replay?.output ?? 0;
export const seed = Number(replay?.seed);
export const inputs = unpacked(replay?.inputs ?? []);
export const frozen = new Set(unpacked(replay?.frozen ?? []));
/** The inputs that take a gradient. */
export const variables = inputs.filter((node) => !frozen.has(node));
/** The values of the inputs and constants, by number. */
export const recorded = (replay?.nodes ?? []).map((row) => (Array.isArray(row) ? 0 : Number(row)));

/** @type {Map<number, Operation>} By node, in forward order. `tracked` operands get a gradient. */
export const operations = new Map();
replay?.nodes.forEach((row, node) => {
  if (!Array.isArray(row)) return;
  const [kind, ...runs] = row;
  const operands = unpacked(runs).map((back) => node - back);
  const tracked = [...operands.keys()].filter(
    (i) => operands[i] < output && !frozen.has(operands[i]),
  );
  operations.set(node, { node, kind: kinds[kind], operands, tracked });
});

/** @param {number} node */
export const operation = (node) => /** @type {Operation} */ (operations.get(node));
