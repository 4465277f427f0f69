"""The small numba machine that runs any program.

machine         the loop that reads instructions, and the table of kernels that carry them out
…_kernels       the kernels, by kind
object_checks   quick tests of Python's own objects, for the guard
arithmetic      what each elementwise instruction computes
series          exp, log and their relatives, for a whole line of numbers at once
staging         numbers and memory, in the little language in which all of these are written
control_flow    its loops and branches
host            what the machine needs from the computer
"""

__all__: list[str] = []
