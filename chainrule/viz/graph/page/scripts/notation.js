// Numbers as `_support/notation.py` prints them, and as people type them.

import { data } from "./data.js";

/**
 * Python rounds an exact tie to the even digit, where JavaScript rounds it up.
 * @param {(places: number) => string} write
 * @param {number} places
 */
function rounded(write, places) {
  if (!/5(e|$)/.test(write(places + 1))) return write(places);
  const tie = /^(.*[02468])\.?50{40}(e.*)?$/.exec(write(places + 41));
  return tie ? tie[1] + (tie[2] ?? "") : write(places);
}

/** @param {number} size @param {number} places */
const fixed = (size, places) => rounded((count) => size.toFixed(count), places);

/** @param {number} size @param {number} digits */
function significant(size, digits) {
  // The usual cases, quickly: a short whole number, and a moderate one that cannot be a tie.
  if (digits <= 12 && size >= 1e-4 && size < 10 ** digits - 1) {
    if (Number.isInteger(size)) return `${size}`;
    if (!Number.isInteger(size * 2 ** 20)) return `${Number(size.toPrecision(digits))}`;
  }
  const [front, power] = rounded((count) => size.toExponential(count), digits - 1).split("e");
  const exponent = Number(power);
  if (exponent >= digits && exponent < 6) return fixed(size, 0);
  const trimmed = (/** @type {string} */ text) => text.replace(/\.0*$|(\.\d*[1-9])0+$/, "$1");
  if (exponent < -4 || exponent >= digits) return `${trimmed(front)}e${exponent}`;
  return trimmed(fixed(size, digits - 1 - exponent));
}

/**
 * A number to the page's precision, and `extra` more digits: −0.786, 1200, 4.5e−5.
 * @param {number} value
 */
export function number(value, extra = 0) {
  if (Number.isNaN(value)) return "nan";
  const size = Math.abs(value);
  let text = "inf";
  if (data.decimals !== null && size < 1e9) text = fixed(size, data.decimals + extra);
  else if (size < Infinity) text = significant(size, data.digits + extra);
  return (value < 0 && Number(text) !== 0 ? "−" : "") + text.replace("-", "−");
}

/**
 * The number that someone typed, such as −0.5, 0,5, 1/4, 1e-3 or inf; or else what is wrong.
 * @param {string} typed
 * @returns {number | string}
 */
export function parsed(typed) {
  const text = typed.normalize("NFKC").toLowerCase().replace(/[−–—]/g, "-").trim();
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return `${text} could be ${text.replace(",", "")} or ${text.replace(",", ".")}.`;
  }
  if (text === "nan") return Number.NaN;
  const terms = text.replace(/^([-+]) +/, "$1").split(/ *[/⁄] */);
  const numbers = terms.map((term) => term.replace(",", ".").replace(/infinity|inf|∞/, "1e999"));
  const valid = numbers.every((term) => /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/.test(term));
  if (!valid || terms.length > 2) return "Type a number, such as −0.5, 1/4 or 1e-3.";
  return Number(numbers[0]) / Number(numbers[1] ?? 1);
}

/** One spelling for w₁₂ and W12, and for w['a'][3][5] and w a 3, 5. @param {string} text */
export function spelling(text) {
  const letters = text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Cf}/gu, "")
    .trim();
  const words = letters.replace(/[^\p{L}\p{M}\p{N}]+/gu, " ").replace(/(?<!\d) | (?!\d)/g, "");
  return words || letters;
}
