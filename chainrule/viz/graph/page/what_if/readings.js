// A reading says what a piece of text stands for. It is a list of parts: plain text, or a kind
// with its arguments, such as ["gradient", 7]. `viz/graph/text.py` lists where they come from.

import { number } from "../scripts/notation.js";
import { state } from "../scripts/state.js";
import { equation } from "./equations.js";
import { operation, replay, seed, unpacked } from "./graph.js";
import { Passes } from "./passes.js";

/** @import { Equation } from "./equations.js" */
/** @import { Runs } from "./graph.js" */
/** @typedef {[kind: string, ...unknown[]]} Part */
/** @typedef {[node: number, position: number]} Edge */

const sum = (/** @type {number[]} */ terms) => terms.reduce((a, b) => a + b, 0);
const product = (/** @type {number[]} */ factors) => factors.reduce((a, b) => a * b, 1);
const least = (/** @type {number[]} */ values) => values.reduce((a, b) => Math.min(a, b));
const most = (/** @type {number[]} */ values) => values.reduce((a, b) => Math.max(a, b));
const sumText = (/** @type {string[]} */ terms) => terms.join(" + ").replaceAll("+ −", "− ");

/** @param {number[]} values */
function norm(values) {
  const largest = most(values.map(Math.abs));
  if (!(largest > 0 && largest < Infinity)) return largest;
  return largest * Math.sqrt(sum(values.map((value) => (value / largest) ** 2)));
}

/** @param {number[]} values */
function range(values) {
  const [low, high] = [least(values), most(values)];
  return low === high ? `all ${number(low)}` : `${number(low)} to ${number(high)}`;
}

/** @type {Map<Part, string>} Several readings name one equation, which is worked out once. */
const keys = new Map();

/** Both passes, and every text that can be read from them. Each kind of part is a method. */
export class Readings extends Passes {
  /** @type {Map<unknown, unknown>} */
  known = new Map();

  /** @param {number} reading */
  read(reading) {
    return this.text(...state.view.readings[reading]);
  }

  /** @param {unknown[]} parts */
  text(...parts) {
    let text = "";
    for (const part of parts) {
      const found = Array.isArray(part) ? this.find(part) : part;
      text += typeof found === "number" ? number(found) : found;
    }
    return text;
  }

  /** @param {unknown[]} part */
  find(part) {
    return Object(this)[`${part[0]}`](...part.slice(1));
  }

  /** @param {Part[]} parts @returns {number[]} */
  all(parts) {
    return parts.map((part) => this.find(part));
  }

  /** @param {Part} part @returns {Equation} */
  line(part) {
    if (!keys.has(part)) keys.set(part, JSON.stringify(part));
    const key = keys.get(part);
    if (!this.known.has(key)) this.known.set(key, this.find(part));
    return /** @type {Equation} */ (this.known.get(key));
  }

  // Numbers. `value`, `gradient`, `local` and `downstream` come from the passes.

  /** @param {Edge[]} edges */
  total(...edges) {
    return sum(edges.map((edge) => this.downstream(...edge)));
  }

  /** @param {Runs} nodes */
  norm(nodes) {
    return norm(unpacked(nodes).map((node) => this.gradient(node)));
  }

  /**
   * What `senders` send to `nodes`: the gradient itself for one node, and else its norm.
   * @param {Runs} nodes
   * @param {Runs} senders
   */
  flow(nodes, senders) {
    const totals = new Map(unpacked(nodes).map((node) => [node, 0]));
    for (const sender of unpacked(senders)) {
      const { operands, tracked } = operation(sender);
      for (const i of tracked) {
        const before = totals.get(operands[i]);
        if (before !== undefined) totals.set(operands[i], before + this.downstream(sender, i));
      }
    }
    return totals.size === 1 ? sum([...totals.values()]) : norm([...totals.values()]);
  }

  /** @param {Part[]} parts */
  largest(...parts) {
    return most(this.all(parts));
  }

  /** @param {Edge[]} edges */
  path(...edges) {
    const found = product([...edges.map((edge) => this.local(...edge)), seed].reverse());
    const source = operation(edges[0][0]).operands[edges[0][1]];
    return Number.isNaN(found) && !Number.isNaN(this.gradient(source)) ? 0 : found;
  }

  // Equations.

  /** @param {Part} result @param {Part[]} factors */
  product(result, ...factors) {
    return equation(this.all(factors), product, this.find(result));
  }

  /** @param {Part} result @param {Part[]} terms */
  sum(result, ...terms) {
    return equation(this.all(terms), sum, this.find(result));
  }

  /** @param {number} node @param {number} position */
  chain(node, position) {
    const factors = [this.gradient(node), this.local(node, position)];
    return equation(factors, product, this.downstream(node, position));
  }

  /**
   * An op's own line. `places` are the operands that it rounds.
   * @param {number} node
   * @param {Runs} places
   */
  forward(node, places) {
    const { kind } = operation(node);
    /** @param {number[]} seen */
    const evaluate = (seen) =>
      kind.kink(seen, 0)[0] && !this.atKink(node) ? Number.NaN : kind.forward(seen, 0)[0];
    return this.rounding(node, places, (cells) => evaluate(cells.slice(0, -1)), this.value(node));
  }

  /** @param {number} node @param {number} position @param {Runs} places */
  rule(node, position, places) {
    const { taught } = operation(node).kind;
    /** @param {number[]} cells */
    const evaluate = (cells) => taught(cells.slice(0, -1), cells[cells.length - 1])[position];
    return this.rounding(node, places, evaluate, this.local(node, position));
  }

  /**
   * @param {number} node
   * @param {Runs} runs Places among the op's operands and then its output.
   * @param {(cells: number[]) => number} evaluate
   * @param {number} exact
   */
  rounding(node, runs, evaluate, exact) {
    const [cells, places] = [[...this.seen(node), this.value(node)], unpacked(runs)];
    /** @param {number[]} rounded */
    const withRounded = (rounded) => {
      for (const [index, place] of places.entries()) cells[place] = rounded[index];
      return evaluate(cells);
    };
    return equation(
      places.map((place) => cells[place]),
      withRounded,
      exact,
    );
  }

  // Texts.

  /**
   * A node's value, with the digits that the lines of its uses need.
   * @param {number} node
   * @param {Part[]} uses
   */
  shown(node, ...uses) {
    return number(this.value(node), Math.max(0, ...uses.map((use) => this.line(use).extra)));
  }

  /** @param {Runs} nodes */
  range(nodes) {
    return range(unpacked(nodes).map((node) => this.value(node)));
  }

  /**
   * The mean factor by which a gradient grows in each of `count` steps back, if it has one.
   * @param {Part} first
   * @param {Part} last
   * @param {number} count
   * @param {string} name What the last is called, for when there is no factor.
   */
  per_step(first, last, count, name) {
    const [before, after] = this.all([first, last]);
    if (!this.average(first, last)) return name + number(after);
    return `∇ × ${number(Math.exp((Math.log(before) - Math.log(after)) / count))} per step back`;
  }

  /** @param {Part[]} ends */
  average(...ends) {
    return this.all(ends).every((size) => size && Number.isFinite(size)) ? "on average" : "";
  }

  /** @param {Part[]} sizes */
  extent(...sizes) {
    const known = this.all(sizes).filter((size) => size && Number.isFinite(size));
    return range(known.length ? known : this.all(sizes));
  }

  /** @param {Part} line @param {number} index */
  term(line, index) {
    return this.line(line).operands[index];
  }

  /** @param {Part} line @param {number} index */
  plus(line, index) {
    return this.term(line, index).startsWith("−") ? " − " : " + ";
  }

  /** @param {Part} line @param {number} index */
  size(line, index) {
    return this.term(line, index).replace(/^−/, "");
  }

  /** @param {Part} line */
  sign(line) {
    return this.line(line).sign;
  }

  /** @param {Part} line */
  whole(line) {
    const { operands, sign, result } = this.line(line);
    return `${line[0] === "sum" ? sumText(operands) : operands.join(" × ")} ${sign} ${result}`;
  }

  /**
   * The terms of a sum, only if the rounded numbers do not quite add up.
   * @param {Part} line
   */
  inexact(line) {
    const { operands, sign, extra } = this.line(line);
    return extra || sign !== "=" ? `${sumText(operands)} ${sign} ` : "";
  }

  /**
   * A formula with numbers in it. Each gap names an operand of the line, and says whether a
   * number with a sign or an exponent needs brackets there.
   * @param {Part} line
   * @param {(string | [index: number, brackets: number])[]} pieces
   */
  filled(line, ...pieces) {
    const texts = pieces.map((piece) => {
      if (typeof piece === "string") return piece;
      const text = this.term(line, piece[0]);
      return piece[1] && /[−e]/.test(text) ? `(${text})` : text;
    });
    return texts
      .join("")
      .replaceAll("+ −", "− ")
      .replace(/(− ?)(−[\d.e−inf]+)/g, "$1($2)");
  }

  /** @param {number} node @param {unknown[]} atKink @param {unknown[]} elsewhere */
  either(node, atKink, elsewhere) {
    return this.text(...(this.atKink(node) ? atKink : elsewhere));
  }

  /** @param {number} node @param {number} position */
  mark(node, position) {
    const convention = this.convention(node, position);
    return convention ? `† ${convention}` : "";
  }

  /** @param {number} node @param {number} position */
  dagger(node, position) {
    return this.mark(node, position).slice(0, 1);
  }

  /** @param {number} node @param {number} position */
  meaning(node, position) {
    const convention = this.convention(node, position);
    return convention ? ` (${replay?.conventions[convention]})` : "";
  }
}
