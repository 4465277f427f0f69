// Rounding numbers so that a printed equation is true as printed, as `explain/rounding.py` does.

import { data } from "../scripts/data.js";
import { number } from "../scripts/notation.js";

/** @typedef {{operands: string[], sign: string, result: string, extra: number}} Equation */

const MOST_EXTRA = 6;

/** @param {string} text */
const read = (text) => Number(text.replaceAll("−", "-").replace("inf", "Infinity"));

/** @param {number} a @param {number} b */
function isClose(a, b) {
  const [gap, size] = [Math.abs(a - b), Math.max(Math.abs(a), Math.abs(b))];
  if (!Number.isFinite(gap)) return a === b;
  if (data.decimals === null) return gap <= Math.min(0.05, 10 ** (1 - data.digits)) * size;
  return gap <= Math.max(0.02 * size, 1.5 * 10 ** -data.decimals);
}

/**
 * Check the line as a reader would. If it is far off, as 1 − 1 = 0.004 is, add digits.
 * @param {number[]} values
 * @param {(rounded: number[]) => number} evaluate
 * @param {number} exact
 * @returns {Equation}
 */
export function equation(values, evaluate, exact) {
  const result = number(exact);
  let found = 0;
  for (let extra = 0; extra <= MOST_EXTRA; extra++) {
    const operands = values.map((value) => number(value, extra));
    found = evaluate(operands.map(read));
    if (number(found) === result) return { operands, sign: "=", result, extra };
    if (isClose(found, read(result))) return { operands, sign: "≈", result, extra };
  }
  const sign = Number.isFinite(found) && Number.isFinite(read(result)) ? "≈" : "→";
  return { operands: values.map((value) => number(value)), sign, result, extra: 0 };
}
