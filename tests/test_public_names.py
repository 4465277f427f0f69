"""What `help()`, an editor and `from … import *` show."""

import importlib
import inspect
import pkgutil
import pydoc
from collections import Counter

import pytest

import chainrule as cr
from chainrule.autograd.ops import Op

MODULES = list(pkgutil.walk_packages(cr.__path__, "chainrule."))


@pytest.mark.parametrize("name", ["chainrule", *(m.name for m in MODULES if m.ispkg)])
def test_every_package_lists_its_public_names(name):
    package = importlib.import_module(name)
    assert [item for item in package.__all__ if not hasattr(package, item)] == []


def test_no_two_files_share_a_name():
    names = Counter(module.name.rpartition(".")[2] for module in MODULES if not module.ispkg)
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("name", [n for n in cr.__all__ if isinstance(getattr(cr, n), Op)])
def test_help_shows_an_op_as_a_function(name):
    op = getattr(cr, name)
    text = pydoc.render_doc(op, renderer=pydoc.plaintext)
    assert f"{name}{inspect.signature(op)}" in text
    assert op.__doc__ in text
    assert len(inspect.signature(op).parameters) == len(op.rules)


def test_the_signatures_of_ops_use_the_names_in_their_docstrings():
    assert str(inspect.signature(cr.where)) == "(condition, a, b, /)"
    assert str(inspect.signature(cr.solve)) == "(a, b, /)"


def test_no_public_member_of_a_node_lets_a_write_reach_the_graph():
    a = cr.Tensor([1.0, 2.0])
    y = (a * a).sum()
    assert not {"peek", "rebind", "rewire", "pull", "history", "seed"}.intersection(dir(y))
    a.data[0] = 100
    y.backward()
    assert a.grad.tolist() == [2, 4]
