"""The inspector: from the whole program down to the sum behind the gradient of one weight.

Python packs the graph into tables. The scripts only look numbers up, multiply them and add them.
"""

from .feature import inspector

__all__ = ["inspector"]
