/**
 * A program from a link is a stranger's program. It must reach no host, and nothing that the
 * browser keeps for this site.
 *
 * So the page downloads all that it needs, and then gives up the network for good. The worker and
 * the result's frame inherit that policy, and neither shares the page's origin.
 */

const NO_NETWORK = [
  "default-src 'none'",
  "script-src data: 'unsafe-inline' 'wasm-unsafe-eval'",
  "style-src 'unsafe-inline'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

/** @param {string} rules */
function policy(rules) {
  return Object.assign(document.createElement("meta"), {
    httpEquiv: "Content-Security-Policy",
    content: rules,
  });
}

/**
 * Ends the page's use of the network, and returns the only way to start a worker.
 * @param {string} script
 */
export function isolated(script) {
  document.head.append(policy(NO_NETWORK));
  // A worker from a data: address has an origin of its own, with no cookies and no storage.
  const address = `data:text/javascript;charset=utf-8,${encodeURIComponent(script)}`;
  return () => new Worker(address, { type: "module" });
}

/**
 * A frame for HTML that a program made. No policy covers WebRTC or <link rel="preconnect">, so only
 * the stepper's own scripts may run in it, and links and inner frames are made harmless.
 * @param {string} html
 * @param {string[]} scripts The hashes of the stepper's scripts.
 * @param {string} settings The step and the changed inputs that the stepper starts with.
 */
export function framed(html, scripts, settings) {
  const frame = document.createElement("iframe");
  frame.name = `#${settings}`;
  frame.title = "Both passes, step by step";
  frame.allow = "fullscreen *";
  frame.setAttribute("sandbox", "allow-scripts");
  const onlyOurs = policy(`script-src ${scripts.map((hash) => `'${hash}'`).join(" ")}`).outerHTML;
  frame.srcdoc = `<!doctype html>${onlyOurs}${html.replace(/<(link|i?frame)/gi, "<meta ")}`;
  return frame;
}
