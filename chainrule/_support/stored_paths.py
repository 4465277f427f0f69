"""A pickle names the module of each class and function in it, so those paths must keep working."""

import sys
from importlib import import_module


def store_as(package: str, paths: dict[str, str]) -> None:
    """Let each key be imported from `package`, and give the module that its value names."""
    for stored, actual in paths.items():
        sys.modules[f"{package}.{stored}"] = import_module(f"{package}.{actual}")
