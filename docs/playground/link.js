/** What the user typed, as the part of the address after #. Browsers never send that part. */

/**
 * @typedef {{expression: string, values: string, style: string}} Expression
 * @typedef {{python: string, style: string}} Program
 * @typedef {Expression | Program} Contents
 * @typedef {{name: string, title: string, contents: Contents}} Example
 */

/** The stepper's own settings: its step, and each changed input, as ".w". @param {URLSearchParams} fields */
const stepperSettings = (fields) =>
  [...fields].filter(([name]) => name === "step" || name.startsWith("."));

/** In a link that was typed by hand, + means plus. @param {string} link */
const fieldsOf = (link) => new URLSearchParams(link.slice(1).replaceAll("+", "%2B"));

/** @param {string} link */
export const settingsIn = (link) => `${new URLSearchParams(stepperSettings(fieldsOf(link)))}`;

/** @param {Contents} contents @param {string} settings The stepper's. */
export function asLink(contents, settings = "") {
  const fields = new URLSearchParams([
    ...Object.entries(contents),
    ...stepperSettings(new URLSearchParams(settings)),
  ]);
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
  const fields = fieldsOf(link);
  const style = fields.get("style") === "circuit" ? "circuit" : "formulas";
  const [python, expression] = [fields.get("python"), fields.get("expression")];
  if (python !== null) return { python, style };
  if (expression !== null) return { expression, values: fields.get("values") ?? "", style };
  return { example: fields.get("example") };
}
