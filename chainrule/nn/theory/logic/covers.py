"""The fewest AND terms whose OR is a given truth table.

A term is a string with a character per input: "1" for the input, "0" for its negation, and "-"
where it is left out. On a Karnaugh map it is one group. Some smallest cover uses only *prime*
terms, which cannot be widened, so we list those and choose among them with an integer program.
"""

import time

import numpy as np

from ....autograd.ops.operands import Array
from ..limits import TooLarge

#: The choice is NP-hard, so there is a limit on the inputs and another on the time.
MOST_INPUTS = 12
MOST_SECONDS = 20.0


def rows_of(term: str) -> list[int]:
    """The rows of the table in which a term is 1."""
    rows = [0]
    for character in term:
        bits = (0, 1) if character == "-" else (int(character),)
        rows = [2 * row + bit for row in rows for bit in bits]
    return rows


def prime_terms(allowed: Array, n: int) -> list[str]:
    """The terms that stay inside the `allowed` rows, and would not if an input were left out."""
    fits = allowed.reshape((2,) * n)
    for axis in range(n):  # Each axis gains a third place, for "-": both of the others fit.
        fits = np.concatenate([fits, fits.all(axis, keepdims=True)], axis)
    prime = fits.copy()
    for axis in range(n):
        np.moveaxis(prime, axis, 0)[:2] &= ~np.moveaxis(fits, axis, 0)[2]
    return ["".join("01-"[place] for place in term) for term in np.argwhere(prime)]


def minimum_cover(ones: list[int], dont_cares: list[int], n: int) -> list[str]:
    """The fewest terms that cover `ones` and no zero, and of those, the fewest literals."""
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import csr_array

    if n > MOST_INPUTS:
        raise TooLarge(
            f"minimising {n} inputs means choosing among 3^{n} = {3**n:,} terms, and the limit is "
            f"{MOST_INPUTS} inputs; leave the table unminimised"
        )
    if not ones:
        return []
    deadline = time.monotonic() + MOST_SECONDS
    allowed = np.zeros(2**n, bool)
    allowed[ones + dont_cares] = True
    terms = prime_terms(allowed, n)
    cells = np.array([(row, i) for i, term in enumerate(terms) for row in rows_of(term)], np.int32)
    covers = csr_array((np.ones(len(cells)), tuple(cells.T)), shape=(2**n, len(terms)))[ones]

    def cheapest(costs: Array, *constraints: LinearConstraint) -> Array:
        result = milp(
            costs,
            constraints=[LinearConstraint(covers, lb=1), *constraints],
            integrality=np.ones(len(terms)),
            bounds=Bounds(0, 1),
            options={"mip_rel_gap": 0, "time_limit": max(deadline - time.monotonic(), 0)},
        )
        if not result.success:
            raise TooLarge(
                f"no cover of these {len(ones):,} rows by {len(terms):,} prime terms was proved "
                f"smallest within the limit of {MOST_SECONDS:g} s; leave the table unminimised"
            )
        return np.flatnonzero(result.x > 0.5)

    each = np.ones(len(terms))
    chosen = cheapest(each)
    literals = np.array([n - term.count("-") for term in terms])
    if literals[chosen].max() > literals.min():
        chosen = cheapest(literals, LinearConstraint(each, ub=len(chosen)))
    return sorted((terms[i] for i in chosen), key=lambda term: (-term.count("-"), term))
