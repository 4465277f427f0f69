"""How other libraries spell things, and what to write here. Only error messages use this file."""

import dis
import math
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from importlib import import_module
from types import FrameType
from typing import Any


def _by_name(table: Mapping[str, str]) -> dict[str, str]:
    return {name: advice for names, advice in table.items() for name in names.split()}


# fmt: off

#: Methods and attributes of PyTorch's tensors, NumPy's arrays and micrograd's Values.
METHODS = _by_name({
    "_prev _children": "Write x.inputs",
    "_op grad_fn": "Write x.op",
    "_backward": "Write x.backward_step() to run one node's rules; cr.define_op adds an op",
    "is_leaf": "Write x.op is None",
    "retain_grad": "Leave it out: every node keeps its .grad",
    "requires_grad_": "Write x.requires_grad = True, or False",
    "register_hook": "Read x.grad after backward(); cr.define_op can change a gradient",
    "zero_grad": "Write x.grad = None for a Tensor, or x.grad = 0.0 for a Value",
    "zero_": "Write x.data[...] = 0",
    "fill_ fill copy_": "Write x.data[...] = new",
    "add_ sub_ mul_ div_": "Change the data, as in x.data -= step or x.data *= 0.1",
    "normal_ uniform_": "Write x.data = rng.normal(size=x.shape), or use nn.init",
    "clamp_": "Write x.data = x.data.clip(low, high)",
    "detach_": "Write x = x.detach()",
    "clone": "Write x.copy(), or x.detach() for a copy with no history",
    "numpy": "Write x.data",
    "cpu cuda device contiguous": "Leave it out: every node is a NumPy array or a float on the CPU",
    "to type float double half": 'Write x.astype("float32") or x.astype("float64")',
    "long int bool": "Nodes hold floats. Write x.data.astype(int) for a plain array of indices",
    "dim ndimension": "Write x.ndim",
    "numel nelement": "Write x.size",
    "view view_as reshape_as unflatten": "Write x.reshape(shape)",
    "unsqueeze": "Write cr.expand_dims(x, axis), or x[:, None]",
    "permute": "Write x.transpose(order), with the new order of all the axes",
    "t": "Write x.T",
    "mT": "Write x.swapaxes(-2, -1)",
    "expand expand_as": "Write cr.broadcast_to(x, shape)",
    "repeat_interleave": "Write cr.repeat(x, count, axis)",
    "chunk split array_split": "Write cr.split(x, number_of_parts, axis)",
    "unbind": "Write list(cr.moveaxis(x, axis, 0))",
    "gather take_along_dim": "Write cr.take_along_axis(x, indices, axis)",
    "index_select": "Write cr.take(x, indices, axis)",
    "masked_fill masked_fill_": "Write x = cr.where(mask, value, x)",
    "masked_select": "Write x[mask]",
    "clamp clamp_min clamp_max": "Write x.clip(min, max)",
    "pow square": "Write x ** exponent",
    "rsqrt": "Write x ** -0.5",
    "reciprocal": "Write 1 / x",
    "add sub mul div neg subtract multiply divide negative": "Use the operators + - * /",
    "mm bmm mv matmul": "Write a @ b",
    "inverse": "Write cr.inv(x)",
    "logdet": "Write cr.slogdet(x).logabsdet",
    "diagonal": "Write cr.diag(x)",
    "values indices": "x.max(axis) gives only the values, and x.argmax(axis) the indices",
    "sort": "Write x = cr.sort(x), which gives the values; np.argsort(x) gives the indices",
    "topk kthvalue partition": "Write cr.sort(x)[..., -k:] for the k largest",
    "median quantile percentile": "Pick from cr.sort(x), which is sorted along its last axis",
    "argsort nonzero any all isnan isinf isfinite isclose allclose":
        "It has no gradient, so use NumPy's function, as in np.{name}(x)",
    "round rint floor ceil trunc": "Its slope is 0, so use the plain numbers: np.{name}(x.data)",
    "multinomial": "Write rng.choice(len(p), p=p.data), where rng = np.random.default_rng(seed)",
    "asin acos atan asinh acosh atanh": "Write cr.arc{rest}(x)",
    "atan2": "Write cr.arctan2(y, x)",
    "tril triu flip roll tile moveaxis diff diag outer det cholesky slogdet broadcast_to where":
        "It is a function here: cr.{name}",
})

#: Functions of NumPy, SciPy, `math` and PyTorch. A name in `METHODS` is looked up there.
FUNCTIONS = _by_name({
    "tensor as_tensor from_numpy array": "Write cr.Tensor(data); a plain array is a constant",
    "Parameter": "Write cr.Tensor(data): a leaf that a Module holds is a parameter",
    "zeros ones full empty eye arange linspace zeros_like ones_like full_like":
        "Use np.{name}(…) for a constant, and cr.Tensor(np.{name}(…)) for a parameter",
    "randn randn_like normal":
        "Write cr.Tensor(rng.normal(size=shape)), where rng = np.random.default_rng(seed)",
    "rand rand_like":
        "Write cr.Tensor(rng.random(shape)), where rng = np.random.default_rng(seed)",
    "randint": "Write rng.integers(low, high, shape), where rng = np.random.default_rng(seed)",
    "randperm": "Write rng.permutation(n), where rng = np.random.default_rng(seed)",
    "Generator": "Write rng = np.random.default_rng(seed)",
    "manual_seed seed": "Write nn.seed(n), and np.random.default_rng(n) for your own numbers",
    "one_hot": "Write np.eye(classes)[labels]; nn.cross_entropy takes the labels as they are",
    "float32 float64 pi inf nan newaxis argmax argmin": "Write np.{name}",
    "inference_mode": "Write cr.no_grad()",
    "cat concat append insert": "Write cr.concatenate(parts, axis)",
    "hstack vstack": "Write np.{name}(parts), which records",
    "column_stack dstack": "Write cr.stack(parts, axis=-1)",
    "hsplit vsplit": "Write cr.split(x, number_of_parts, axis)",
    "delete compress extract": "Pick what stays, with x[indices] or x[mask]",
    "flatten": "Write x.reshape(len(x), -1), or x.ravel() for one row",
    "atleast_1d atleast_2d atleast_3d resize": "Write x.reshape(shape)",
    "fliplr flipud rot90": "Write cr.flip(x, axis)",
    "movedim rollaxis": "Write cr.moveaxis(x, source, destination)",
    "copy": "Write x.copy()",
    "inner vdot vecdot": "Write (a * b).sum(axis=-1), or cr.dot(a, b)",
    "kron cross multi_dot": "Write it with cr.einsum",
    "convolve correlate": "Use nn.Conv2d, or add up shifted slices of x",
    "average": "Write x.mean(axis), or (x * weights).sum(axis) / weights.sum(axis)",
    "nansum nanmean nanmax nanmin nan_to_num": "Replace nan first: cr.where(x == x, x, fill)",
    "ptp": "Write x.max(axis) - x.min(axis)",
    "cov corrcoef": "Subtract the mean of each column, and write x.T @ x / (len(x) - 1)",
    "gradient ediff1d": "Write cr.diff(x) for differences, or cr.grad(f) for a derivative",
    "trapezoid": "Write ((y[1:] + y[:-1]) / 2 * cr.diff(x)).sum()",
    "fsum": "Write sum(values)",
    "dist": "Write cr.norm(a - b)",
    "vector_norm matrix_norm": "Write cr.norm(x, axis=axis)",
    "lstsq pinv": "Write cr.solve(a.T @ a, a.T @ b)",
    "svd svdvals eig eigh eigvals eigvalsh qr":
        "The factorisations here are cr.cholesky, cr.slogdet and cr.solve",
    "fabs absolute": "Write abs(x)",
    "fmax amax": "Write cr.maximum(a, b), or x.max(axis)",
    "fmin amin": "Write cr.minimum(a, b), or x.min(axis)",
    "copysign": "Write abs(a) * cr.sign(b)",
    "heaviside": "Write cr.step(x)",
    "mod fmod remainder floor_divide": "Write a - b * np.floor((a / b).data) for the remainder",
    "float_power": "Write x ** exponent",
    "cbrt": "Write cr.sign(x) * abs(x) ** (1 / 3)",
    "radians deg2rad": "Write x * (np.pi / 180)",
    "degrees rad2deg": "Write x * (180 / np.pi)",
    "sinc": "Write cr.sin(np.pi * x) / (np.pi * x), away from 0",
    "logaddexp2": "Write cr.logaddexp(a * np.log(2), b * np.log(2)) / np.log(2)",
    "erfc": "Write 1 - cr.erf(x)",
    "logit": "Write cr.log(p) - cr.log1p(-p)",
    "expit": "Write cr.sigmoid(x)",
    "log_expit logsigmoid": "Write -cr.softplus(-x)",
    "silu SiLU": "Write x * cr.sigmoid(x)",
    "xlogy": "Write a * cr.log(cr.where(a == 0, 1, b))",
    "add.reduce": "Write x.sum(axis)",
    "add.accumulate": "Write x.cumsum(axis)",
    "multiply.reduce": "Write x.prod(axis)",
    "multiply.accumulate": "Write x.cumprod(axis)",
    "multiply.outer": "Write cr.outer(a, b)",
    "maximum.reduce": "Write x.max(axis)",
    "minimum.reduce": "Write x.min(axis)",
    "logaddexp.reduce": "Write cr.logsumexp(x, axis)",
    "linalg special": "Its functions are in cr itself, such as cr.solve and cr.erf",
    "draw_dot draw": "Write viz.draw(x), after `from chainrule import viz`",
    "engine": "Write `from chainrule import Value`",
    # Networks
    "functional F": "Activations are in cr, such as cr.relu; losses in nn, such as nn.mse",
    "optim lr_scheduler": "Optimisers and schedules are in nn, such as nn.Adam and nn.StepLR",
    "utils": "Write nn.clip_grad_norm_, or nn.data.batches",
    "DataLoader TensorDataset Dataset": "Write nn.data.batches",
    "ModuleList ParameterList": "Use a plain list: a Module finds the layers and leaves in it",
    "ModuleDict ParameterDict": "Use a plain dict: a Module finds the layers and leaves in it",
    "CrossEntropyLoss NLLLoss nll_loss": "Call nn.cross_entropy(logits, target)",
    "MSELoss mse_loss": "Call nn.mse(prediction, target)",
    "L1Loss": "Call nn.l1_loss(prediction, target)",
    "BCELoss": "Call nn.binary_cross_entropy(probability, target)",
    "BCEWithLogitsLoss": "Call nn.binary_cross_entropy_with_logits(logit, target)",
    "LogSoftmax": "Write cr.log_softmax(x)",
    "Identity": "Write nn.Sequential()",
    "dropout": "Use the layer nn.Dropout",
    "layer_norm": "Use the layer nn.LayerNorm",
    "batch_norm": "Use the layer nn.BatchNorm1d",
    "conv2d Conv1d": "Use the layer nn.Conv2d",
    "linear": "Write x @ weight.T + bias, or use the layer nn.Linear",
    "embedding": "Write table[indices], or use the layer nn.Embedding",
    "RNN RNNCell LSTM LSTMCell GRU GRUCell":
        "Write the cell with nn.Linear, cr.tanh and cr.sigmoid, and call it in a loop",
    "MultiheadAttention scaled_dot_product_attention Transformer TransformerEncoderLayer":
        "Write cr.softmax(cr.where(mask, q @ k.swapaxes(-2, -1) / size**0.5, -np.inf)) @ v",
})

#: PyTorch's keyword arguments.
KEYWORDS = _by_name({
    "dim dims": "Write axis=",
    "keepdim": "Write keepdims=",
    "unbiased correction": "Write ddof=1 to divide by n − 1",
    "p": "Write ord=",
    "diagonal": "Write k=",
    "shifts": "Write shift=",
    "descending": "Write -cr.sort(-x)",
    "dtype": "Convert first, with x.astype(dtype)",
    "out": "Keep the result in a new variable",
})

#: Functions whose result differs from PyTorch's, once their keywords are put right.
DIFFERENCES = _by_name({
    "var std": "It divides by n unless you pass ddof=1, and PyTorch's by n − 1",
    "max min": "It gives only the values; x.arg{name}(axis) gives the indices",
    "sort": "It gives only the values; np.argsort(x) gives the indices",
    "split": "It takes the number of parts, and PyTorch's the size of each",
})

# fmt: on


def _filled(advice: str, name: str) -> str:
    return advice.format(name=name, rest=name[1:]) + "."


def _public_names(*packages: str) -> dict[str, str]:
    """Each name of `cr` or `nn`, as a user writes it."""
    modules = {"cr": "chainrule", "nn": "chainrule.nn"}
    return {name: f"{p}.{name}" for p in packages for name in import_module(modules[p]).__all__}


def instead_of(name: str, packages: Iterable[str] = ("cr",)) -> str:
    """A sentence with the nearest thing that works here, or "" if there is none."""
    if name in (ours := _public_names(*packages)):
        return f"Write {ours[name]}."
    if advice := FUNCTIONS.get(name) or METHODS.get(name):
        return _filled(advice, name)
    close = get_close_matches(name, ours, n=1, cutoff=0.8)
    return f"The nearest name here is {ours[close[0]]}." if close else ""


def missing_name(module: str, name: str) -> AttributeError:
    """The error for `cr.randn` or `nn.Parameter`."""
    # Tools look for private and special names, and must not make `nn` load.
    advice = "" if name.startswith("_") else instead_of(name, ("nn", "cr"))
    return AttributeError(f"module {module!r} has no attribute {name!r}. {advice}".rstrip(". "))


def refuse_keywords(function: str, keywords: Mapping[str, object]) -> None:
    """For the keyword arguments that `function` does not have, such as `dim=`."""
    if keywords:
        advice = [KEYWORDS[keyword] for keyword in keywords if keyword in KEYWORDS]
        advice += [DIFFERENCES[function]] if function in DIFFERENCES else []
        given = " or ".join(f"{keyword}=" for keyword in keywords)
        sentences = [f"{function} takes no {given}.", *(_filled(a, function) for a in advice)]
        raise TypeError(" ".join(sentences))


def math_function_called_by(frame: FrameType | None) -> str | None:
    """The name of the `math` function that this frame is calling. Python does not pass it on."""
    if frame is None:
        return None
    done = [step for step in dis.get_instructions(frame.f_code) if step.offset <= frame.f_lasti]
    starts = [
        step.positions and (step.positions.lineno, step.positions.col_offset) for step in done
    ]
    # In the source, `math.exp` starts where the whole call `math.exp(x)` does.
    names = [
        step.argval
        for step, start in zip(done, starts, strict=True)
        if start == starts[-1] and step.opcode in dis.hasname
    ]
    return names[-1] if names and callable(getattr(math, names[-1], None)) else None


def other_librarys_node(item: object) -> str:
    """Advice if `item` is a node of micrograd or PyTorch, or else ""."""
    if hasattr(item, "_prev"):
        return "this Value is micrograd's: change the import to `from chainrule import Value`"
    if hasattr(item, "grad_fn"):
        return (
            "this tensor is PyTorch's, and so is its graph: make each leaf with "
            "cr.Tensor(t.detach().numpy()), and compute the result again"
        )
    return ""


class Size(int):
    """A Tensor's number of elements. In PyTorch `size` is a method, which gives the shape."""

    def __call__(self, *axis: int) -> None:
        raise TypeError("x.size is the number of elements. Write x.shape, or x.shape[axis]")

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


class MissingAttribute:
    """Raises an AttributeError with advice. A `__getattr__` would slow down every attribute."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, node: object, kind: type | None = None) -> Any:
        own = getattr(node, "__dict__", {})  # A user's subclass may use the name for itself.
        if self.name not in own:
            raise self._error(kind or type(node))
        return own[self.name]

    def __set__(self, node: object, value: object) -> None:
        if not hasattr(node, "__dict__"):
            raise self._error(type(node))
        vars(node)[self.name] = value

    def __delete__(self, node: object) -> None:
        self.__get__(node)
        del vars(node)[self.name]

    def _error(self, kind: type) -> AttributeError:
        advice = _filled(METHODS[self.name], self.name)
        return AttributeError(f"a {kind.__name__} has no attribute {self.name!r}. {advice}")


class OtherSpellings:
    """The last base class of a node. It has a `MissingAttribute` for each name in `METHODS`."""

    __slots__ = ()

    def __dir__(self) -> Iterable[str]:
        return [name for name in super().__dir__() if name not in METHODS or hasattr(self, name)]


for _name in METHODS:
    setattr(OtherSpellings, _name, MissingAttribute(_name))
