// The table of a sum: a row for each term, which leads on to where that term comes from.

import { element } from "../scripts/dom.js";
import { number } from "../scripts/notation.js";
import { equation } from "../what_if/equations.js";
import { entryName, filled, isPlainNumber, loneGap, RESULT, spot } from "./graph.js";
import { contextsOf } from "./groups.js";
import { counted, within } from "./lists.js";
import { float, remembered, tables } from "./tables.js";
import { isAtKink, spotIn, total } from "./terms.js";
import { ANY, link } from "./trail.js";
import { whyZero } from "./zeros.js";

/**
 * @import { Spot } from "./graph.js"
 * @import { Term } from "./terms.js"
 */

const [FIRST_SHOWN, MOST_SUBTOTALS] = [8, 200];
/** @type {boolean | undefined} The reader's choice, which holds from one entry to the next. */
let wantsLargestFirst;

/** @param {Spot} at */
const named = (at) => (isPlainNumber(at.item) ? entryName(at) : link(at));
/** @param {import("./zeros.js").Reason} reason */
export const worded = (reason) =>
  reason.map((piece) => (typeof piece === "string" ? piece : named(piece)));

/**
 * A term's local gradient in symbols.
 * @template Name
 * @param {Term} term @param {(position: number) => Name} name
 */
export function localFormula({ way, position }, name) {
  if (way.formula) return filled(way.formula, name);
  return way.terms?.factors.length === 0 ? ["1"] : ["∂", name(RESULT), "/∂", name(position)];
}

/** @param {string} className @param {(Node | string)[]} children */
const cell = (className, ...children) => element("td", { className }, ...children);

/** A row that is no single product. @param {(Node | string)[]} words @param {number | null} amount */
function lumpRow(words, amount, className = "lump") {
  const sum = cell("downstream", amount === null ? "?" : number(amount));
  return element("tr", { className }, element("td", { colSpan: 5 }, ...words), sum);
}

/** @param {Term} term @param {number} context @param {boolean} withFormula */
function termRows(term, context, withFormula) {
  const { upstream, local, product, way, user } = term;
  const where = within(context);
  if (upstream === null || local === null || product === null) {
    const words = [where, link(spot(user, ANY)), ` in one piece, as ${way.unsplit}`];
    return element("tbody", {}, lumpRow(words, product));
  }
  const name = (/** @type {number} */ position) => named(spotIn(term, position));
  const factor = loneGap(way.formula);
  const leads = factor !== null && typeof name(factor) !== "string";
  const { operands, sign, result } = equation([upstream, local], ([a, b]) => a * b, product);
  const wins = Number.isNaN(upstream * local) && product === 0;
  const main = element(
    "tr",
    { className: "term" },
    cell("", where, link(spotIn(term, RESULT))),
    cell("upstream", operands[0]),
    cell("sign", "×"),
    cell("local", leads ? link(spotIn(term, factor), operands[1]) : operands[1]),
    cell("sign", sign),
    cell("downstream", result),
  );
  /** @type {[string, (Node | string)[]][]} */
  const remarks = [];
  const formula = localFormula(term, name);
  if (isAtKink(term))
    remarks.push(["muted", [`${way.op} has a kink here, so its slope is a convention`]]);
  else if (withFormula && product && formula.some((piece) => typeof piece !== "string"))
    remarks.push(["muted", ["local ", ...formula]]);
  if (product === 0) remarks.push(["why", worded(whyZero(term))]);
  if (wins) remarks.push(["why", ["this zero wins against inf or nan"]]);
  const below = remarks.map(([className, words]) =>
    element("tr", { className: "remark" }, element("td", { colSpan: 6, className }, ...words)),
  );
  return element("tbody", {}, main, ...below);
}

/** What the gradient holds beyond the terms that the page has. @param {Spot} at @param {number} rest */
function extraRows({ item, entry }, rest) {
  const [leftover, uses] = [tables.nodes.leftovers[item], tables.nodes.usesLeftOut[item]];
  const earlier = leftover ? float(leftover, entry) : 0;
  return [
    ...(leftover ? [lumpRow(["left over in .grad, which no edge sent"], earlier)] : []),
    ...(uses
      ? [lumpRow([`${counted(uses, "use")} that this page leaves out`], rest - earlier)]
      : []),
  ];
}

/** @param {Spot} at @param {Term[]} terms @param {number} gradient @param {boolean} withFormulas */
export function termTable(at, terms, gradient, withFormulas) {
  const table = element("table", { className: "sum" });
  const contextOf = contextsOf(terms.map(({ user }) => user));
  const size = (/** @type {Term} */ { product }) =>
    Number.isNaN(product) ? Infinity : Math.abs(product ?? 0);
  let count = terms.length <= FIRST_SHOWN + 2 ? terms.length : FIRST_SHOWN;
  // If the first rows would all be 0, they would say nothing of where the gradient comes from.
  let largestFirst = wantsLargestFirst ?? terms.findIndex(({ product }) => product) >= count;
  const order = element("button", { className: "link", hidden: terms.length < 3 });
  const more = element("button", { className: "link more" });
  const draw = () => {
    const sorted = largestFirst ? terms.toSorted((a, b) => size(b) - size(a)) : terms;
    const rest = sorted.slice(count);
    order.textContent = largestFirst ? "sort by place" : "sort by size";
    more.textContent = `${counted(rest.length, "more term")}`;
    const heads = [
      element("th", {}, order),
      ...["upstream", "", "local", "", "term"].map((word) => element("th", {}, word)),
    ];
    const foot = [
      ...(rest.length ? [lumpRow(["+ ", more], total(rest))] : []),
      ...extraRows(at, gradient - total(terms)),
      lumpRow([`∇${entryName(at)}`], gradient, "total"),
    ];
    table.replaceChildren(
      element("thead", {}, element("tr", {}, ...heads)),
      ...sorted.slice(0, count).map((term) => termRows(term, contextOf(term.user), withFormulas)),
      element("tfoot", {}, ...foot),
    );
  };
  order.onclick = () => {
    largestFirst = !largestFirst;
    wantsLargestFirst = largestFirst;
    draw();
    order.focus();
  };
  more.onclick = () => {
    const next = count;
    count *= 4;
    draw();
    table.tBodies[next].querySelector("button")?.focus();
  };
  draw();
  return table;
}

/**
 * Where each time step or call sends several terms: what each one sends in all.
 * @param {Term[]} terms
 */
export function subtotals(terms) {
  const contextOf = remembered(contextsOf(terms.map(({ user }) => user)));
  /** @type {Map<number, Term[]>} */
  const parts = new Map();
  for (const term of terms) {
    const context = contextOf(term.user);
    if (!parts.get(context)?.push(term)) parts.set(context, [term]);
  }
  if (parts.size < 2 || parts.size > MOST_SUBTOTALS || terms.length < 2 * parts.size) return [];
  if (terms.some(({ product }) => product === null)) return [];
  const rows = [...parts].map(([group, own]) => {
    const name = group < 0 ? "elsewhere" : link(spot(group, ANY));
    return element("tbody", {}, lumpRow([name, `, ${counted(own.length, "term")}`], total(own)));
  });
  return [
    element("h3", {}, "The same sum, by where its terms come from"),
    element("table", { className: "sum subtotals" }, ...rows),
  ];
}
