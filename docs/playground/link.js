/** What the user typed, as the part of the address after #. Browsers never send that part. */

/**
 * @typedef {{expression: string, values: string, style: string}} Expression
 * @typedef {{python: string, style: string}} Program
 * @typedef {Expression | Program} Contents
 * @typedef {{name: string, title: string, contents: Contents}} Example
 */

/** @param {Contents} contents */
export function asLink(contents) {
  const fields = new URLSearchParams(contents);
  if (contents.style === "formulas") fields.delete("style");
  // Chat programs take * and _ for emphasis, and a final . for the end of the sentence.
  const escaped = (/** @type {string} */ sign) => `%${sign.charCodeAt(0).toString(16)}`;
  return `#${fields.toString().replace(/[*_]|[.-]$/g, escaped)}`.replaceAll("+", "%20");
}

/**
 * @param {string} link
 * @returns {Contents | {example: string | null}}
 */
export function fromLink(link) {
  // In a link that was typed by hand, + means plus.
  const fields = new URLSearchParams(link.slice(1).replaceAll("+", "%2B"));
  const style = fields.get("style") === "circuit" ? "circuit" : "formulas";
  const [python, expression] = [fields.get("python"), fields.get("expression")];
  if (python !== null) return { python, style };
  if (expression !== null) return { expression, values: fields.get("values") ?? "", style };
  return { example: fields.get("example") };
}
