/** The page's side of the worker: download Python, run something on it, and stop it. */

import { isolated } from "./sandbox.js";

/**
 * What `runner.py` returns.
 * @typedef {{html?: string, note?: string, values?: string, error?: string, line?: number}} Result
 */

const TYPES = {
  "pyodide.asm.wasm": "application/wasm",
  "pyodide-lock.json": "application/json",
  "python_stdlib.zip": "application/zip",
  "packages.zip": "application/zip",
  "worker.js": "text/javascript",
};

/** @param {(bytes: number) => void} onProgress */
async function download(onProgress) {
  let bytes = 0;
  const entries = Object.entries(TYPES).map(async ([name, type]) => {
    const response = await fetch(new URL(name, import.meta.url));
    if (!response.ok) throw new Error(`${name} gave error ${response.status}`);
    const counter = new TransformStream({
      transform(chunk, next) {
        bytes += chunk.length;
        onProgress(bytes);
        next.enqueue(chunk);
      },
    });
    const content = await new Response(response.body?.pipeThrough(counter)).blob();
    return /** @type {const} */ ([name, new Blob([content], { type })]);
  });
  const files = Object.fromEntries(await Promise.all(entries));
  return { files, newWorker: isolated(await files["worker.js"].text()) };
}

export class Python {
  /** @type {Worker | undefined} */
  #worker;
  /** @type {((result: Result) => void) | undefined} Ends the wait for the program that is running. */
  #abandon;
  #downloaded;
  #onPrint;

  /**
   * @param {(bytes: number) => void} onProgress
   * @param {(text: string) => void} onPrint
   */
  constructor(onProgress, onPrint) {
    this.#onPrint = onPrint;
    this.#downloaded = download(onProgress);
    /** Settles when Python can run. If it cannot, the result has the error. */
    this.ready = this.#start();
  }

  /**
   * Call it once Python is ready.
   * @param {import("./link.js").Contents & {narrow: boolean}} contents
   */
  run(contents) {
    return this.#ask({ contents }, (cause) => {
      this.ready = this.#start();
      return `Python crashed, and starts again. It may have run out of memory or stack.\n${cause}`;
    });
  }

  /** A busy worker hears no message, so the only way to stop it is to replace it. */
  stop() {
    if (!this.#abandon) return;
    this.#abandon({});
    this.ready = this.#start();
  }

  /** @returns {Promise<Result>} */
  async #start() {
    const explain = (/** @type {unknown} */ cause) =>
      `Python could not start. Reload the page, or try a newer browser.\n${cause}`;
    this.#worker?.terminate();
    try {
      const { files, newWorker } = await this.#downloaded;
      this.#worker = newWorker();
      return await this.#ask({ files }, explain);
    } catch (error) {
      return { error: explain(error) };
    }
  }

  /**
   * @param {object} message
   * @param {(cause: string) => string} onCrash
   * @returns {Promise<Result>}
   */
  #ask(message, onCrash) {
    const worker = /** @type {Worker} */ (this.#worker);
    return new Promise((resolve) => {
      const answer = (/** @type {Result} */ result) => {
        worker.onmessage = worker.onerror = null;
        this.#abandon = undefined;
        resolve(result);
      };
      if ("contents" in message) this.#abandon = answer;
      worker.onerror = (event) => answer({ error: onCrash(event.message) });
      worker.onmessage = ({ data }) => {
        if ("printed" in data) this.#onPrint(String(data.printed));
        else answer(data.result ?? { error: onCrash(data.crash) });
      };
      worker.postMessage(message);
    });
  }
}
