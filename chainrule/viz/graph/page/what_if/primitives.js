// The arithmetic that programs are made of, with NumPy's results at infinities and nan.

const ROOT_PI = Math.sqrt(Math.PI);

/** @param {number} x */
function erf(x) {
  if (Math.abs(x) > 2) return Math.sign(x) * (1 - tail(Math.abs(x)));
  // A series whose terms all have one sign, so that nothing cancels.
  let [term, total] = [x, x];
  for (let n = 1; n < 40; n++) {
    term *= (2 * x * x) / (2 * n + 1);
    total += term;
  }
  return (2 / ROOT_PI) * Math.exp(-x * x) * total;
}

/**
 * 1 − erf(x) for x above 2, as a continued fraction.
 * @param {number} x
 */
function tail(x) {
  let below = x;
  for (let n = 80; n > 0; n--) below = x + n / 2 / below;
  return Math.exp(-x * x) / ROOT_PI / below;
}

/** @typedef {(a: number, b: number, c: number) => number} Primitive */

/** @type {Record<string, Primitive>} */
export const PRIMITIVES = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  masked_product: (a, b) => (a === 0 || b === 0 ? 0 : a * b),
  negative: (a) => -a,
  power: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b),
  sign: (a) => Math.sign(a) + 0,
  step: (a) => (Number.isNaN(a) ? a : Number(a >= 0)),
  maximum: (a, b) => (a > b || Number.isNaN(a) ? a : b),
  minimum: (a, b) => (a < b || Number.isNaN(a) ? a : b),
  where: (a, b, c) => (a !== 0 ? b : c),
  less: (a, b) => Number(a < b),
  less_equal: (a, b) => Number(a <= b),
  greater: (a, b) => Number(a > b),
  greater_equal: (a, b) => Number(a >= b),
  equal: (a, b) => Number(a === b),
  not_equal: (a, b) => Number(a !== b),
  hypot: (a, b) => Math.hypot(a, b),
  erf,
  normal_cdf: (a) => (a < -3 ? tail(-a / Math.SQRT2) : 1 + erf(a / Math.SQRT2)) / 2,
};

/**
 * `Math` has the others, and spells arcsin as asin.
 * @param {string} name
 * @returns {Primitive}
 */
export const primitive = (name) => PRIMITIVES[name] ?? Reflect.get(Math, name.replace("arc", "a"));
