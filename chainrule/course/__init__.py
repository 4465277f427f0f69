"""The exercises of the course notebooks: a check for each, and a worked solution.

>>> from chainrule import course
>>> course.check("1.1", 6, -4).right
True
"""

from .verdicts import Solution, Verdict, check, solution

__all__ = ["Solution", "Verdict", "check", "solution"]
