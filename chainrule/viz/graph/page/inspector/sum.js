// The gradient of one entry, spelled out as a sum of upstream × local.

import { element } from "../scripts/dom.js";
import { coordinates, entryName, RESULT, read, shapeOf, spot, tightName } from "./graph.js";
import { counted, note, span } from "./lists.js";
import { localFormula, subtotals, termTable, worded } from "./rows.js";
import { tables } from "./tables.js";
import { isAtKink, isWhole, spotIn, termsOf, total } from "./terms.js";
import { link } from "./trail.js";
import { unused } from "./zeros.js";

/**
 * @import { Spot } from "./graph.js"
 * @import { Term } from "./terms.js"
 */

/**
 * One formula for terms that one edge sends, with a letter for each index that varies.
 * @param {Term[]} terms
 */
function commonFormula(terms) {
  /** @type {Map<string, [letter: string, start: number]>} */
  const letters = new Map();
  const name = (/** @type {number} */ position) => {
    const spots = terms.map((term) => spotIn(term, position));
    const shape = shapeOf(spots[0].item);
    const places = spots.map(({ entry }) => coordinates(entry, shape));
    const indices = shape.map((_, axis) => {
      const run = places.map((place) => place[axis]);
      if (run.every((index) => index === run[0])) return run[0];
      // Indices that run in step share a letter, as j and j + 1 do under a filter.
      const steps = `${run.map((index) => index - run[0])}`;
      const [letter, start] = letters.get(steps) ?? ["ijklmnpqrs"[letters.size] ?? "…", run[0]];
      letters.set(steps, [letter, start]);
      const shift = run[0] - start;
      return shift ? `${letter} ${shift > 0 ? "+" : "−"} ${Math.abs(shift)}` : letter;
    });
    return entryName(spots[0], indices);
  };
  const [upstream, local] = [name(RESULT), localFormula(terms[0], name).join("")];
  return [
    terms.length > 1 ? "Σ " : "",
    span("upstream", `upstream ∇${upstream}`),
    " × ",
    span("local", `local ${local}`),
  ];
}

/** What a reader could not see from the first rows. @param {Term[]} terms @param {number} gradient */
function facts(terms, gradient) {
  const zeros = terms.filter(({ product }) => product === 0).length;
  const sizes = terms.reduce((sum, { product }) => sum + Math.abs(product ?? 0), 0);
  const share = zeros === terms.length ? "all" : zeros.toLocaleString("en");
  const found = [];
  if (terms.length > 1)
    found.push(`${counted(terms.length, "term")}${zeros ? `, ${share} of them 0` : ""}.`);
  if (Math.abs(gradient) < 1e-5 * sizes && sizes < Infinity)
    found.push("They cancel, as far as these digits go.");
  if (Number.isFinite(gradient) !== Number.isFinite(total(terms))) {
    found.push("A term is not finite, so the backward pass found the gradient with more care.");
  }
  return found;
}

/** A way past the additions and moves that only hand this gradient on. @param {Spot} at */
function shortCut(at) {
  let count = 0;
  for (
    let terms = termsOf(at);
    terms.length === 1 && terms[0].local === 1 && isWhole(at);
    count++
  ) {
    at = spotIn(terms[0], RESULT);
    terms = termsOf(at);
  }
  if (count < 2) return [];
  return [note("It comes unchanged from ", link(at), `, through ${counted(count, "operation")}.`)];
}

/** @param {Spot} at An entry of a node that has a gradient. @param {number} gradient */
export function spelledOut(at, gradient) {
  const { output, arrays } = tables.nodes;
  if (at.item === output) return [note("The backward pass starts here, with this gradient.")];
  const terms = termsOf(at);
  if (!terms.length && isWhole(at)) {
    const words = ["Its gradient is a sum of no terms: ", ...worded(unused(at)), "."];
    return [element("p", { className: "formula" }, ...words)];
  }
  const [first] = terms;
  const isOneEdge =
    isWhole(at) && terms.every(({ way, user }) => way === first.way && user === first.user);
  const isCommon = isOneEdge && !first.way.unsplit && !isAtKink(first);
  const any = ["Σ ", span("upstream", "upstream"), " × ", span("local", "local")];
  const startsAtOne = !(output in arrays) && read("gradients", spot(output)) === 1;
  const left = `${startsAtOne ? `∂${tightName(output)}/∂` : "∇"}${entryName(at)}`;
  const rule =
    isOneEdge && first.way.rule && shapeOf(at.item).length
      ? [" For the whole array, ", span("rule", `${first.way.rule}.`)]
      : [];
  const words = [facts(terms, gradient).join(" "), ...rule].filter(Boolean);
  return [
    element(
      "p",
      { className: "formula" },
      span("downstream", left),
      " = ",
      ...(isCommon ? commonFormula(terms) : any),
    ),
    ...(words.length ? [note(...words)] : []),
    termTable(at, terms, gradient, !isCommon),
    ...shortCut(at),
    ...(isWhole(at) ? subtotals(terms) : []),
  ];
}
