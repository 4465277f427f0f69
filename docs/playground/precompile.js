/**
 * Run by the build, in Node. `node precompile.js FOLDER` imports the playground's Python from
 * FOLDER/packages, and writes the bytecode of all that it loads, so that a browser need not compile
 * it. That of the standard library goes into FOLDER/standard.
 */

// @ts-expect-error Only this file runs in Node, so its types are not installed.
import { argv } from "node:process";
import { loadPyodide } from "pyodide";

const pyodide = await loadPyodide();
pyodide.mountNodeFS("/build", argv[2]);
pyodide.runPython(`
import functools, os, sys, zipfile
from py_compile import PycInvalidationMode, compile

sys.path.append("/build/packages")
import numpy.random, runner, tqdm

# Some modules load on first use.
assert runner.run_expression("tanh(x)", "x=1", {}).html

standard = os.path.dirname(functools.__file__)
zipfile.ZipFile(standard).extractall("/sources")
# Unpacking changes each file's date, so the bytecode must not depend on it.
options = {"doraise": True, "invalidation_mode": PycInvalidationMode.UNCHECKED_HASH}
for module in list(sys.modules.values()):
    file = getattr(module, "__file__", None) or ""
    if file.startswith("/build/") and file.endswith(".py"):
        compile(file, **options)
    elif file.startswith(standard):
        name = file.removeprefix(standard)
        compile(f"/sources{name}", f"/build/standard{name}c", file, **options)
`);
