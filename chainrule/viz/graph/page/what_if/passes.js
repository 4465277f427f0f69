// Both passes over the recorded graph, as `autograd/backward.py` makes them.

import { operation, operations, output, seed, variables } from "./graph.js";
import { carefulAttempts } from "./singular.js";

/** @import { Slope } from "./singular.js" */

const backwards = [...operations.values()].reverse();

export class Passes {
  /** @type {number[][]} For each op, the local gradient of each operand. */
  locals = [];
  /** @type {number[][]} For each op, what it sends to each operand. */
  sent = [];
  /** @type {number[]} */
  gradients = [];
  /** @type {Map<number, Slope[]> | null} It is set if the plain sweep met nan. */
  careful = null;

  /** @param {number[]} given The inputs and constants, by number. */
  constructor(given) {
    this.values = [...given];
    for (const { node, kind } of operations.values()) {
      const seen = this.seen(node);
      [this.values[node]] = kind.forward(seen, 0);
      this.locals[node] = kind.local(seen, this.values[node]);
    }
    this.sweep();
    const lost = () => variables.some((node) => Number.isNaN(this.gradients[node]));
    for (const careful of lost() ? carefulAttempts(this.values, this.locals) : []) {
      this.careful = careful;
      this.sweep();
      if (!lost()) break;
    }
  }

  sweep() {
    const gradients = this.values.map(() => 0);
    gradients[output] = seed;
    /** @type {Map<number, boolean>} False where a gradient is certain to be zero. */
    const live = new Map([[output, seed !== 0]]);
    for (const { node, operands, tracked } of backwards) {
      const [upstream, slopes] = [gradients[node], this.careful?.get(node)];
      this.sent[node] = [];
      for (const position of tracked) {
        const [source, local] = [operands[position], this.local(node, position)];
        let product = upstream * local;
        if (slopes) {
          const { beatsOuter, beatsInner } = slopes[position];
          const isLive = live.get(node) ?? true;
          const zeroWins = (!isLive || beatsOuter) && (upstream === 0 || local === 0);
          if (Number.isNaN(product) && zeroWins) product = 0;
          const stops = beatsInner && (beatsOuter || Number.isFinite(upstream));
          live.set(source, live.get(source) || (isLive && !stops));
        }
        this.sent[node][position] = product;
        gradients[source] += product;
      }
    }
    this.gradients = gradients;
  }

  /** @param {number} node */
  seen(node) {
    return operation(node).operands.map((operand) => this.values[operand]);
  }

  /** @param {number} node */
  value(node) {
    return this.values[node];
  }

  /** @param {number} node */
  gradient(node) {
    return this.gradients[node];
  }

  /** @param {number} node @param {number} position */
  local(node, position) {
    return this.careful?.get(node)?.[position]?.tip ? 0 : this.locals[node][position];
  }

  /** @param {number} node @param {number} position */
  downstream(node, position) {
    return this.sent[node][position];
  }

  /** @param {number} node */
  atKink(node) {
    return operation(node).kind.kink(this.seen(node), 0)[0] !== 0;
  }

  /** @param {number} node @param {number} position */
  convention(node, position) {
    const upstream = this.gradients[node];
    const lost = Number.isNaN(this.sent[node][position]);
    const arrived = !Number.isNaN(upstream) && !Number.isNaN(this.values[node]);
    if (this.careful && lost && arrived) return "0 × ∞";
    if (this.careful?.get(node)?.[position]?.tip || this.atKink(node)) return "kink";
    const saved = !lost && Number.isNaN(upstream * this.locals[node][position]);
    return this.careful && saved ? "zero factor" : null;
  }
}
