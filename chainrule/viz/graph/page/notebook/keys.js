// In the notebook, beside the frame: take the keys that the page hands on, such as Shift+Enter.

const frame = document.currentScript?.previousElementSibling;
addEventListener("message", ({ source, data }) => {
  if (!(frame instanceof HTMLIFrameElement) || source !== frame.contentWindow) return;
  if (data.key !== "Enter" && data.key !== "Escape") return;
  const { key, shiftKey, ctrlKey, altKey, metaKey } = data;
  const cell = frame.closest(".jp-Cell") ?? frame.closest("[tabindex]");
  if (!(cell instanceof HTMLElement)) return;
  cell.focus({ preventScroll: true });
  const keyCode = key === "Enter" ? 13 : 27;
  const settings = { key, keyCode, shiftKey, ctrlKey, altKey, metaKey, bubbles: true };
  cell.dispatchEvent(new KeyboardEvent("keydown", { ...settings, cancelable: true }));
});
