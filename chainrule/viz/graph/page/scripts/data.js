// What Python wrote into the page. A node's number is its place in the forward pass.

/**
 * Some text, its colour, its look, and the reading that writes it again after an edit. An answer
 * is what the reader may guess, and a secret would give one away.
 * @typedef {[text: string, role: string, look: "" | "bold" | "answer" | "secret", reading?: number]} Piece
 * @typedef {{phase: string, sentence: Piece[], boxes: number[], wires: number[]}} Step
 *
 * @typedef {object} Box
 * @property {string} name
 * @property {number | null} node The node that it shows, unless it is a fold or a plain array.
 * @property {number} valueAt The step at which its value is known.
 * @property {number | null} gradientAt
 * @property {string} about
 * @property {[route: string, product: Piece][]} paths With their sum, if there are several.
 *
 * @typedef {object} Wire
 * @property {number} source
 * @property {number} target
 * @property {number | null} doneAt
 * @property {[node: number, position: number]} [edge] The edge that it stands for.
 * @property {number} [flow] The reading of the gradient that its thickness shows.
 *
 * @typedef {object} View What goes with the page's picture.
 * @property {{svg: string, width: number, height: number}} [turned] The picture, the other way.
 * @property {Step[]} steps
 * @property {Box[]} boxes
 * @property {Wire[]} wires
 * @property {unknown[][]} readings See what_if/readings.js.
 */

/** @type {{view: View, digits: number, decimals: number | null} & Record<string, unknown>} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
