"""One catalogue of the op table, which drives every check of every op.

Each module here lists its records in `CASES`. A new op needs one record; see `records.Case`.
"""

from importlib import import_module
from pkgutil import iter_modules

from .records import Case, Input

CASES = [
    case
    for module in iter_modules(__path__)
    for case in getattr(import_module(f"{__name__}.{module.name}"), "CASES", ())
]

__all__ = ["CASES", "Case", "Input"]
