"""Whatever changes around a compiled step, it equals the eager code or it raises."""

import array
import collections
import contextvars
import cProfile
import ctypes
import dataclasses
import datetime
import enum
import functools
import importlib
import io
import logging
import math
import os
import random
import site
import sqlite3
import subprocess
import sys
import threading
import time
import types
import weakref

import numpy as np
import pandas as pd
import pytest
import scipy.special

import chainrule as cr
from chainrule import nn
from chainrule._support import code_origin
from tests.compiler.agreement import assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore:this step has been compiled")


@dataclasses.dataclass
class Config:
    k: object = 1.0


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    k: object


class Box:
    def __init__(self, k):
        self.k = k


@pytest.fixture
def w():
    return cr.Value(1.0)


@pytest.fixture
def library(tmp_path, monkeypatch):
    """A module in a folder of installed packages."""
    (tmp_path / "some_library.py").write_text(
        "K = 1.0\n"
        "def get(): return K\n"
        "class Link:\n"
        "    shared = 1.0\n"
        "    def __init__(self, inner): self.inner = inner\n"
        "    def last(self):\n"
        "        return self.inner.last() if isinstance(self.inner, Link) else self.inner\n"
    )
    folders = [*site.getsitepackages(), str(tmp_path)]
    monkeypatch.setattr(site, "getsitepackages", lambda: folders)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("some_library")
    assert code_origin.origin_of(vars(module)) is code_origin.Origin.INSTALLED
    yield module
    del sys.modules["some_library"]


def holders(library, monkeypatch):
    """By name: a function that reads a number, and one that changes it."""

    def item(holder, key):
        return lambda: holder[key], functools.partial(holder.__setitem__, key)

    def attribute(holder, name="k"):
        return lambda: getattr(holder, name), functools.partial(setattr, holder, name)

    def reloaded():
        return 1.0

    def reload(k):
        reloaded.__code__ = eval(f"lambda: {k}").__code__

    chain = end = library.Link(1.0)
    for _ in range(6):
        chain = library.Link(chain)
    table = np.ones(2, [("k", float)])
    row, variable = table[1], contextvars.ContextVar("k", default=1.0)
    local, box, hidden, target = threading.local(), Box(1.0), Box(1.0), Box(1.0)
    local.k, reference, shown = 1.0, weakref.ref(target), {"k": 1.0}
    proxy, text = types.MappingProxyType(shown), io.StringIO("1.0")
    counts, changing = collections.defaultdict(lambda: 1.0), Box(1.0)
    masked, made = np.ma.array([1.0, 1.0]), dataclasses.make_dataclass("Made", [])
    made.k = 1.0
    monkeypatch.setenv("SOME_FACTOR", "1")
    monkeypatch.setattr(math, "some_factor", 1.0, raising=False)
    monkeypatch.setattr(cr.Tensor, "factor", lambda: hidden.k, raising=False)
    source = Box(1.0)
    cached, unbounded = functools.lru_cache(lambda: source.k), functools.cache(lambda: source.k)

    def clear(function):
        return lambda k: (setattr(source, "k", k), function.cache_clear())

    def rewrite(k):
        text.seek(0)
        text.write(str(k))

    def reclass(k):
        changing.__class__ = type("Other", (), {"more": k})

    return {
        "list": item([1.0], 0),
        "deque": item(collections.deque([1.0]), 0),
        "ChainMap": item(collections.ChainMap({}, {"k": 1.0}), "k"),
        "array": item(np.ones(2), 1),
        "object array": item(np.array([1.0], object), 0),
        "array module": item(array.array("d", [1.0]), 0),
        "memoryview": item(memoryview(np.ones(1)), 0),
        "ctypes": attribute(ctypes.c_double(1.0), "value"),
        "Series": item(pd.Series([1.0]), 0),
        "dataclass": attribute(Config()),
        "made dataclass": attribute(made),
        "thread-local": attribute(local),
        "structured row": (lambda: row["k"], lambda k: table.__setitem__(1, (k,))),
        "masked array": (lambda: masked[0], functools.partial(masked.__setitem__, 0)),
        "code": (lambda: reloaded(), reload),
        "ContextVar": (variable.get, variable.set),
        "new __dict__": (lambda: box.k, lambda k: setattr(box, "__dict__", {"k": k})),
        "new class": (lambda: getattr(changing, "more", 1.0), reclass),
        "weak reference": (lambda: reference().k, lambda k: setattr(target, "k", k)),
        "mapping proxy": (lambda: proxy["k"], lambda k: shown.update(k=k)),
        "factory": (
            lambda: counts.default_factory(),
            lambda k: setattr(counts, "default_factory", lambda: k),
        ),
        "StringIO": (lambda: float(text.getvalue()), rewrite),
        "lru_cache": (cached, clear(cached)),
        "cache": (unbounded, clear(unbounded)),
        "environment": (
            lambda: float(os.getenv("SOME_FACTOR")),
            lambda k: os.environ.update(SOME_FACTOR=str(k)),
        ),
        "standard module": (lambda: math.some_factor, lambda k: setattr(math, "some_factor", k)),
        "added method": (lambda: cr.Tensor.factor(), lambda k: setattr(hidden, "k", k)),
        "library global": (library.get, lambda k: setattr(library, "K", k)),
        "library class": (lambda: chain.shared, lambda k: setattr(library.Link, "shared", k)),
        "deep in a library": (chain.last, lambda k: setattr(end, "inner", k)),
    }


def test_each_change_is_seen_and_nothing_else_compiles_again(w, library, monkeypatch):
    for name, (read, change) in holders(library, monkeypatch).items():
        change(2.0)
        step = cr.compile(lambda: w * read(), params=[w])  # noqa: B023
        assert (name, step(), step(), step.compilations) == (name, 2.0, 2.0, 1)
        change(3.0)
        assert (name, step()) == (name, 3.0)


#: How a number is put in an argument, and how it is read from there.
ARGUMENTS = {
    "float": (float, lambda a: a),
    "int": (int, lambda a: a),
    "dataclass": (Config, lambda a: a.k),
    "frozen": (Frozen, lambda a: a.k),
    "nested": (lambda k: Config([Frozen({"k": k})]), lambda a: a.k[0].k["k"]),
    "namespace": (lambda k: types.SimpleNamespace(k=k), lambda a: a.k),
    "range": (lambda k: range(int(k)), len),
    "slice": (slice, lambda a: a.stop),
    "lambda": (lambda k: lambda: k, lambda a: a()),
    "bytes": (lambda k: bytes(int(k)), len),
    "complex": (complex, lambda a: a.real),
    "key": (lambda k: {k: None}, max),
    "uint8": (np.uint8, lambda a: a),
    "object": (Box, lambda a: a.k),
    "set": (lambda k: {k}, max),
    "partial": (lambda k: functools.partial(abs, k), lambda a: a()),
    "array in a record": (lambda k: Config(np.array([k])), lambda a: a.k[0]),
}
BY_IDENTITY = {"object", "set", "partial", "array in a record"}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_new_argument_in_each_call(w, name):
    make, read = ARGUMENTS[name]
    step = cr.compile(lambda a: w * read(a), params=[w])
    assert [step(make(float(k))) for k in range(1, 9)] == list(range(1, 9))
    before = step.compilations
    assert step(make(3.0)) == 3.0
    assert step.compilations - before == (name in BY_IDENTITY)


@pytest.mark.parametrize("seed", range(6))
def test_random_changes_between_calls(seed, library, monkeypatch):
    chance, w = random.Random(seed), cr.Tensor([0.5, -1.5])
    chosen = chance.sample(list(holders(library, monkeypatch).values()), 8)
    reads, kinds = [read for read, _ in chosen], chance.sample(list(ARGUMENTS.values()), 3)

    def loss(x, kind, argument):
        factor = sum(4**place * read() for place, read in enumerate(reads))
        return ((w * x).tanh() * kinds[kind][1](argument)).sum() * factor

    step, kept = cr.compile(loss, params=[w]), {}
    for _ in range(40):
        k, kind = float(chance.randint(1, 3)), chance.randrange(3)
        if chance.random() < 0.5:
            chance.choice(chosen)[1](k)
        if kind not in kept or chance.random() < 0.5:
            kept[kind] = kinds[kind][0](k)
        elif type(getattr(kept[kind], "k", None)) is float and hasattr(kept[kind], "__dict__"):
            kept[kind].k = k
        w.data = w.data + chance.uniform(-0.1, 0.1)
        x = np.full(chance.choice([(2,), (3, 2)]), chance.random())
        assert_agrees(loss, [w], (x, kind, kept[kind]), step=step)


def test_an_equal_record_is_not_the_same_record(w):
    default = Config()
    for order in (Config(), default), (default, Config()):
        step = cr.compile(lambda c: w * (2 if c is default else 3), params=[w])
        assert [step(c) for c in order] == [2 if c is default else 3 for c in order]


def test_a_function_that_changes_its_record_is_refused(w):
    def loss(config):
        config.k += 1
        return w * 2

    with pytest.raises(cr.CompileError, match="changes one of its arguments"):
        cr.compile(loss, params=[w])(Config())


OUTSIDE = {
    "open": ("open", lambda path: float(path.read_text())),
    "loadtxt": ("calls", lambda path: float(np.loadtxt(path))),
    "fromfile": ("calls", lambda path: np.fromfile(path, sep=" ")[0]),
    "exists": ("calls", lambda path: os.path.exists(path)),
    "time": ("time.time", lambda path: time.time() > 0),
    "date": ("today", lambda path: datetime.date.today().year),
    "NumPy's generator": ("without a seed", lambda path: np.random.default_rng().random() < 1e-9),
    "RandomState": ("without a seed", lambda path: np.random.RandomState().rand() < 1e-9),
    "RandomState(None)": ("without a seed", lambda path: np.random.RandomState(None).rand() < 1e-9),
    "seed=None": ("without a seed", lambda path: np.random.RandomState(seed=None).rand() < 1e-9),
    "seeded again": ("without a seed", lambda path: np.random.RandomState(0).seed(None) is None),
    "MT19937": ("without a seed", lambda path: np.random.MT19937(None).random_raw() == 0),
    "Random(None)": ("without a seed", lambda path: random.Random(None).random() < 1e-9),
    "SystemRandom": ("without a seed", lambda path: random.SystemRandom().random() < 1e-9),
    "Python's generator": ("without a seed", lambda path: random.Random().random() < 1e-9),
}


@pytest.mark.parametrize("name", OUTSIDE)
def test_reading_outside_state_is_refused_at_its_line(w, name, tmp_path):
    (text, read), path = OUTSIDE[name], tmp_path / "k.txt"
    path.write_text("2")
    with pytest.raises(cr.CompileError, match=f"(?s){text}.*line {read.__code__.co_firstlineno}"):
        cr.compile(lambda: w * read(path), params=[w])()


def test_objects_with_hidden_state_are_refused_only_if_they_are_used(w):
    holder = Box(2.0)
    holder.database, holder.clock = sqlite3.connect(":memory:"), functools.partial(time.time)
    holder.numbers = iter(range(100))
    assert cr.compile(lambda: w * holder.k, params=[w])() == 2.0
    for text, function in {
        "holder.database": lambda: w * holder.database.total_changes,
        "time.time": lambda: w * (holder.clock() > 0),
        "time.monotonic": lambda: w * (next(iter(time.monotonic, 0)) > 0),
        "holder.numbers": lambda: w * any(k > -1 for k in holder.numbers),
    }.items():
        with pytest.raises(cr.CompileError, match=text):
            cr.compile(function, params=[w])()
    holder.database.close()


def test_an_update_rule_is_guarded_too(w):
    settings = Config(1.0)

    class Scaled(nn.Optimizer):
        def update(self, parameter, gradient, state, lr):
            return parameter - lr * settings.k * gradient, state

    step = cr.compile(lambda: w * 1.0, Scaled([w], 1.0))
    step()
    settings.k = 10.0
    step()
    assert w.data == -10.0


class Kind(enum.Enum):
    SMALL = 2.0


@cr.no_grad()
def untracked_two():
    return 2.0


HARMLESS = {
    "print": lambda: print("compiling", file=sys.stderr) or 2.0,
    "logging": lambda: logging.getLogger("course").warning("compiling") or 2.0,
    "seeded": lambda: 2.0 + (np.random.default_rng(0).random() + random.Random(0).random() > 2),
    "seeded RandomState": lambda: 2.0 + (np.random.RandomState(0).rand() > 1),
    "RandomState by another name": lambda make=np.random.RandomState: 2.0 + (make(0).rand() > 1),
    "SciPy": lambda: scipy.special.comb(2, 1) * scipy.special.gamma(2),
    "pandas": lambda: pd.DataFrame({"a": [1.0, 3.0]})["a"].mean(),
    "enum": lambda: Kind.SMALL.value,
    "decorated": untracked_two,
    "dataclass": lambda: dataclasses.replace(Config(), k=2.0).k,
    "import": lambda: __import__("statistics").mean([1.0, 3.0]),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_code_compiles_once(w, name):
    step = cr.compile(lambda: w * HARMLESS[name](), params=[w])
    assert (step(), step(), step.compilations) == (2.0, 2.0, 1)


def test_an_attribute_named_like_the_optimisers_does_not_compile_again(w):
    config = types.SimpleNamespace(state=2.0, lr=0.1)
    step = cr.compile(lambda: w * w * config.state * config.lr, nn.Adam([w], 0.1))
    step(), step(), step(), step()
    assert step.compilations == 1


def test_compiling_under_a_profiler(w):
    with cProfile.Profile() as profile:
        assert cr.compile(lambda: w * 2, params=[w])() == 2.0
        untracked_two()
    assert "untracked_two" in [getattr(x.code, "co_name", "") for x in profile.getstats()]


def test_folders_are_compared_as_resolved_paths(tmp_path):
    assert not code_origin.is_inside(str(tmp_path / "env_hw" / "a.py"), str(tmp_path / "env"))
    assert code_origin.is_inside(str(tmp_path / "env" / "a.py"), str(tmp_path / "b" / ".." / "env"))


def test_python_started_by_a_path_with_dots_and_no_folder_for_a_cache():
    folder, name = os.path.split(sys.executable)
    script = """
import numba.core.caching as caching
caching.CacheImpl._locator_classes = []  # As when no folder can be written to.
import chainrule as cr, pandas as pd
w, k = cr.Value(1.0), pd.Series([2.0])
step = cr.compile(lambda: w * k.iloc[0], params=[w])
step(); k[0] = 3.0; print(step())
"""
    python = os.path.join(folder, "..", os.path.basename(folder), name)
    assert subprocess.check_output([python, "-c", script], encoding="utf-8") == "3.0\n"


@pytest.mark.parametrize(
    "field", ["TYPE", "LENGTH", "ITEMS", "DATA", "NDIM", "DESCRIPTOR", "FLAGS"]
)
@pytest.mark.parametrize("shift", [8, -8, 10**6])
def test_another_object_layout_is_refused(field, shift, monkeypatch):
    from chainrule.compiler.runtime import host

    monkeypatch.setattr(host, field, getattr(host, field) + shift)
    with pytest.raises(cr.CompileError, match="64-bit CPython"):
        host.check_layout()


def test_a_method_replaced_on_a_built_in_layer(w, monkeypatch):
    layer = nn.ReLU()
    step = cr.compile(lambda: layer(w), params=[w])
    assert step() == 1.0
    monkeypatch.setattr(nn.ReLU, "forward", lambda self, x: 5 * x)
    assert step() == 5.0
