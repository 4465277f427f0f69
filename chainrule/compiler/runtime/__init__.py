"""The small numba machine that runs any program.

machine      the loop that reads instructions, and the table of kernels that carry them out
elementwise, products, reductions, moves, tapes      the kernels, by kind
arithmetic   what each elementwise instruction computes
functions    exp, log and their relatives, for a whole line of numbers at once
objects      quick tests of Python's own objects, for the guard
staging      the little language in which all of these are written
host         what the machine needs from the computer
"""

__all__: list[str] = []
