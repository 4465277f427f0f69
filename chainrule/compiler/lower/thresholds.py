"""The sizes at which another way of doing the same work becomes quicker."""

from ..runtime.host import IS_GENERIC, LINE

#: Above this many elements, NumPy moves them more quickly than a table of positions does.
LARGE = 8192
#: How many elements of each array a fused run takes at a time, so that they stay in the cache.
TILE = 4096
#: A strided array is reduced slice by slice, if that takes no more slices than this.
FEW_SLICES = 9
#: From this many lines on, a row is reduced by the kernel for long rows.
LONG_ROW = 16
#: The machine does products of up to this many multiplications, and NumPy's BLAS the rest.
#: BLAS has its own vector code, which gains sooner on a machine with short lines.
SMALL_PRODUCT = 2**15 if IS_GENERIC else {64: 2**22, 32: 2**20, 16: 2**18}[LINE]
#: Products of at most so many terms, whose results have at least so many elements, are merged.
THIN, WORTH_MERGING = 8, 1024
#: For these functions, NumPy's vector code beats the machine's from this many elements on.
BY_NUMPY = dict.fromkeys(["power", "sin", "cos", "tan", "arctan2"], 400)
if IS_GENERIC:
    BY_NUMPY |= dict.fromkeys(
        ["exp", "expm1", "log", "log1p", "tanh", "sech_squared", "sigmoid"], 2000
    )
