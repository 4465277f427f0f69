// The part of the address after #, which holds the step and any inputs that were changed.

let [settings, pending] = [new URLSearchParams(), 0];
// A page in a frame has no address of its own. The page around it may keep the settings for it:
// it then gives them as the frame's name, such as "#step=7", and is told of each change.
const isFramed = window !== top;
const isKept = isFramed && window.name.startsWith("#");

/**
 * Call `listener` with the address's settings: now, and whenever the reader goes to another.
 * @param {(settings: URLSearchParams) => void} listener
 */
export function onLink(listener) {
  if (isKept) listener(new URLSearchParams(window.name.slice(1)));
  if (isFramed) return;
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
  const others = [...settings].filter(([name]) => !name.startsWith(prefix));
  settings = new URLSearchParams([...others, ...entries]);
  if (isKept) parent.postMessage({ settings: `${settings}` }, "*");
  if (isFramed) return;
  // Browsers limit how often a page may do this, so it waits for a pause.
  clearTimeout(pending);
  pending = setTimeout(() => {
    const [address, hash] = [location.href.split("#")[0], `${settings}`];
    history.replaceState(null, "", hash ? `${address}#${hash}` : address);
  }, 200);
}
