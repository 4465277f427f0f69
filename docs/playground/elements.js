/** The elements of the page, each with its type. */

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} called ${id}`);
  return found;
}

export const page = {
  editor: element("editor", HTMLElement),
  empty: element("empty", HTMLElement),
  error: element("error", HTMLElement),
  examples: element("examples", HTMLSelectElement),
  expression: element("expression", HTMLTextAreaElement),
  form: element("form", HTMLFormElement),
  modes: element("modes", HTMLElement),
  output: element("output", HTMLElement),
  result: element("result", HTMLElement),
  share: element("share", HTMLButtonElement),
  status: element("status", HTMLElement),
  stop: element("stop", HTMLButtonElement),
  style: element("style", HTMLSelectElement),
  values: element("values", HTMLInputElement),
};
