// What Python wrote into the page. A node's number is its place in the forward pass.

/**
 * @typedef {[text: string, role: string, bold: boolean]} Piece
 * @typedef {{phase: string, sentence: Piece[], boxes: number[], wires: number[]}} Step
 *
 * @typedef {object} Box
 * @property {string} name
 * @property {number | null} node The node that it shows, unless it is a fold or a plain array.
 * @property {number} valueAt The step at which its value is known.
 * @property {number | null} gradientAt
 * @property {string} about
 * @property {string[]} products
 *
 * @typedef {{source: number, target: number, doneAt: number | null}} Wire
 *
 * @typedef {object} View One picture with its steps.
 * @property {string} [svg] The first view has none, since its picture is in the page already.
 * @property {Step[]} steps
 * @property {Box[]} boxes
 * @property {Wire[]} wires
 */

/** @type {{view: View, digits: number, decimals: number | null} & Record<string, unknown>} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
