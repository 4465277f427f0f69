// In a notebook's frame: put the page in place of this script. Python defines `packed`.

// @ts-expect-error
const bytes = Uint8Array.from(atob(packed), (/** @type {string} */ byte) => byte.charCodeAt(0));
const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
new Response(stream).text().then((page) => {
  document.open();
  document.write(page);
  document.close();
});
