// The part of the address after #, which holds the step and any inputs that were changed.

let [settings, pending] = [new URLSearchParams(), 0];

/**
 * Call `listener` with the address's settings: now, and whenever the reader goes to another.
 * @param {(settings: URLSearchParams) => void} listener
 */
export function onLink(listener) {
  // A page in a frame has no address of its own.
  if (window !== top) return;
  const read = () => listener(new URLSearchParams(location.hash.slice(1)));
  addEventListener("hashchange", read);
  read();
}

/**
 * Replace the settings whose names start with `prefix`.
 * @param {string} prefix
 * @param {[string, string][]} entries
 */
export function writeLink(prefix, entries) {
  if (window !== top) return;
  const others = [...settings].filter(([name]) => !name.startsWith(prefix));
  settings = new URLSearchParams([...others, ...entries]);
  // Browsers limit how often a page may do this, so it waits for a pause.
  clearTimeout(pending);
  pending = setTimeout(() => {
    const [address, hash] = [location.href.split("#")[0], `${settings}`];
    history.replaceState(null, "", hash ? `${address}#${hash}` : address);
  }, 200);
}
