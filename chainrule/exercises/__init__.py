"""Backpropagation by hand: problems, worksheets, and marking with follow-through.

>>> from chainrule import exercises
>>> problem = exercises.from_expression("u = w*x; y = u^2", {"w": 3, "x": -1})
>>> report = problem.mark(problem.solution | {"local y→u": "6"})
>>> report.first_slip.name, report.first_slip.mistake
('local y→u', 'sign')
"""

from .class_sets import write_class_set
from .engines import EngineReport, mark_engine
from .generator import from_expression, generate, variants
from .gradebook import Gradebook, mark_class
from .mark_reports import Mark, Report
from .problem import Problem, mark_file
from .sheets import Sheet
from .submissions import Submission

__all__ = [
    "EngineReport",
    "Gradebook",
    "Mark",
    "Problem",
    "Report",
    "Sheet",
    "Submission",
    "from_expression",
    "generate",
    "mark_class",
    "mark_engine",
    "mark_file",
    "variants",
    "write_class_set",
]
