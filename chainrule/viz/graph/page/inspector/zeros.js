// Why a term is 0. The words come from Python; here we only find the place where they apply.

import { number } from "../scripts/notation.js";
import {
  entryName,
  filled,
  firstEdge,
  isPlainNumber,
  operandsOf,
  RESULT,
  read,
  usesOf,
  wayOf,
} from "./graph.js";
import { integers, tables } from "./tables.js";
import { isWhole, spotIn, termsOf } from "./terms.js";

/**
 * @import { Spot } from "./graph.js"
 * @import { Term } from "./terms.js"
 * @typedef {(string | Spot)[]} Reason Words, with the entries that they name.
 */

/** The search for a reason looks at no more terms than this. */
const MOST_LOOKED_AT = 30_000;

/** @param {string} words @param {Spot} at @returns {Reason} */
function withValue(words, at) {
  const value = read("values", at);
  return value === null ? [words] : [`${words}: `, at, ` = ${number(value)}`];
}

/** An input may be 0 because the op that made it is off. @param {Spot} at @returns {Reason} */
function zeroInput(at) {
  if (isPlainNumber(at.item)) return ["the input is 0"];
  const way = operandsOf(at.item).length ? wayOf(firstEdge(at.item)) : undefined;
  const isOff = way?.zero[2];
  return ["the input ", at, isOff ? ` is 0, as its ${way.op} is off` : " is 0"];
}

/** @param {Term} term @returns {Reason} */
function zeroLocal(term) {
  const { way, position } = term;
  const pieces = filled(way.formula, (gap) => gap);
  if (pieces.every((piece) => typeof piece === "number" || /^·?$/.test(piece))) {
    const gaps = pieces.filter((piece) => typeof piece === "number").filter((gap) => gap >= 0);
    const factor = gaps.map((gap) => spotIn(term, gap)).find((at) => read("values", at) === 0);
    if (factor) return zeroInput(factor);
  }
  const masked = way.ignored && integers(way.ignored[0]).includes(spotIn(term, position).entry);
  const [words, about] = masked && way.ignored ? way.ignored[1] : way.zero;
  return withValue(words, spotIn(term, about));
}

/** Why an entry has no terms at all. @param {Spot} at @returns {Reason} */
export function unused(at) {
  if (at.item === tables.nodes.output) return ["the backward pass starts from 0 at ", at];
  const ops = new Set(usesOf(at.item).flatMap(({ edge }) => wayOf(edge)?.op ?? []));
  if (!ops.size) return ["nothing has been sent to ", at];
  return [at, ` is not picked by ${[...ops].slice(0, 3).join(" or ")}`];
}

/**
 * A zero upstream has a reason further on, so follow it towards the output.
 * @param {Term} term @returns {Reason}
 */
export function whyZero(term) {
  const first = term;
  let opening = "";
  for (let looked = 0; looked < MOST_LOOKED_AT && term.upstream !== null; ) {
    // After a fork, go on to the last cause: that one is the most likely to hold for every branch.
    if (term.local === 0 && !(opening && term.upstream === 0)) return [opening, ...zeroLocal(term)];
    if (term.upstream !== 0) return [opening, "the product is too small for a float"];
    const at = spotIn(term, RESULT);
    if (!isWhole(at)) break;
    const terms = termsOf(at);
    if (!terms.length) return [opening, ...unused(at)];
    if (terms.some(({ product }) => product === null)) break;
    if (terms.some(({ product }) => product)) return [opening, "the terms of ∇", at, " cancel"];
    if (terms.length > 1) {
      opening ||= `all ${terms.length} terms of ∇${entryName(at)} are 0. In one, `;
    }
    term = terms.find(({ upstream }) => upstream) ?? terms.find(({ local }) => local) ?? terms[0];
    looked += terms.length + 10;
  }
  return first.upstream === null ? [] : ["∇", spotIn(first, RESULT), " is 0"];
}
