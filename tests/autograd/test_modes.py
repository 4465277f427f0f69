import math
from concurrent.futures import ThreadPoolExecutor

import pytest

import chainrule as cr
from chainrule import Tensor, Value

kinds = pytest.mark.parametrize("kind", [Value, Tensor])


@kinds
def test_no_grad_records_nothing(kind):
    x = kind(2.0)
    with cr.no_grad():
        y = (1 + x * x).tanh()
    assert (y.op, y.inputs, float(y)) == (None, (), pytest.approx(math.tanh(5)))
    assert (x * x).op is not None
    with pytest.raises(RuntimeError, match="no_grad"):
        (y * 2).backward()


def test_no_grad_is_a_decorator_and_ends_on_an_error():
    @cr.no_grad()
    def double(x):
        return x * 2

    assert double(Value(1)).op is None
    with pytest.raises(TypeError):
        double(None)
    assert (Value(1) * 2).op is not None


def test_modes_stay_in_their_thread():
    with ThreadPoolExecutor(1) as pool, cr.no_grad(), cr.detect_anomaly():
        assert pool.submit(lambda: Value(-1).log()).result().op.name == "log"


@kinds
def test_an_anomaly_names_the_op_and_the_line(kind):
    x = kind(-3.0)
    with cr.detect_anomaly(), pytest.raises(cr.AnomalyError) as caught:
        (x + 0).log()
    assert "log(−3) gave nan" in str(caught.value)
    assert "test_modes.py" in str(caught.value) and "(x + 0).log()" in str(caught.value)


@kinds
def test_an_anomaly_in_the_backward_pass_names_the_line_of_the_forward_one(kind):
    x = kind(0.0)
    with cr.detect_anomaly():
        y = x.sqrt()
        with pytest.raises(cr.AnomalyError, match=r"gradient of sqrt\(0\) is inf.*y = x.sqrt"):
            y.backward()
    assert not x.grad


def test_masks_and_constants_are_no_anomaly():
    x, v = Tensor([0.0, 1.0]), Value(-2)
    with cr.detect_anomaly():
        (cr.softmax(x + [0, -math.inf])[0] + v**2 + v.clip(max=0)).backward()  # noqa: RUF005
    assert v.grad == -3


def test_no_grad_decorates_without_brackets_too():
    double = cr.no_grad(lambda x: x * 2)
    assert double(Value(1)).op is double(Tensor(1.0)).op is None
