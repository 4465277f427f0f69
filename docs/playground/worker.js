/** Python, in a worker. It has no network, so the page hands it every file. */

import { loadPyodide } from "pyodide";
// @ts-expect-error Pyodide ships no types for this file.
import createPyodideModule from "pyodide/pyodide.asm.mjs";

/** Characters that one run may print. A loop that prints for ever must not flood the page. */
const MOST_PRINTED = 50_000;
let printed = 0;

/** @param {string} text */
function print(text) {
  if (printed > MOST_PRINTED) return;
  const kept = text.slice(0, MOST_PRINTED - printed);
  printed += text.length;
  postMessage({ printed: printed > MOST_PRINTED ? `${kept}\n… The rest is left out.` : kept });
}

/** @param {Record<string, Blob>} files */
async function start(files) {
  const noNetwork = self.fetch;
  self.fetch = async (address) => new Response(files[String(address).split("/").pop() ?? ""]);
  const pyodide = await loadPyodide({
    createPyodideModule,
    indexURL: "file:///",
    env: { TQDM_MININTERVAL: "0.2", TQDM_NCOLS: "76" },
  });
  self.fetch = noNetwork;
  for (const connect of [pyodide.setStdout, pyodide.setStderr]) {
    const decoder = new TextDecoder();
    connect({
      write(/** @type {Uint8Array} */ bytes) {
        print(decoder.decode(bytes, { stream: true }));
        return bytes.length;
      },
    });
  }
  pyodide.setStdin({ stdin: () => null });
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  pyodide.unpackArchive(await files["packages.zip"].arrayBuffer(), "zip", { extractDir });
  return pyodide.pyimport("runner").run;
}

/** @type {(request: string) => string} */
let run;

self.onmessage = async ({ data }) => {
  try {
    if (data.files) {
      run = await start(data.files);
      postMessage({ result: {} });
    } else {
      printed = 0;
      postMessage({ result: JSON.parse(run(JSON.stringify(data.contents))) });
    }
  } catch (error) {
    postMessage({ crash: String(error) });
  }
};
