"""Which nodes a drawing shows, and how they fold into a given number of boxes."""

from functools import cached_property

from ...autograd.explain.explanation import Explanation
from ...autograd.node import Node
from .collapse.detail_levels import fold, last_call, neighbourhood
from .collapse.outline import Outline
from .collapse.parts import Part
from .collapse.survey import LONGEST_NAME, Survey
from .options import Options
from .text import shortened


class Selection:
    """It depends on no limit or look, so fitting a slide makes it only once."""

    def __init__(self, explanation: Explanation, options: Options) -> None:
        self.survey = survey = Survey(explanation)
        self._level, self.opened = options.level, survey.find_modules(options.open)
        self._is_worksheet = bool(options.blanks)
        self.focus: Node | None = None
        #: What `focus=` asked for, in words.
        self.subject = ""
        self.nodes = explanation.nodes
        operations = [node for node in self.nodes if node.op]
        called = [] if options.focus is None else survey.called(options.focus)
        if called and len(survey.nodes_named(options.focus)) != 1:
            operations = last_call(survey, called)
            inside = {*operations, *(x for node in operations for x in survey.inputs[node])}
            self.nodes = [node for node in self.nodes if node in inside]
            self.subject = f"The last call of {survey.function_name(called[-1])}"
        elif options.focus is not None:
            self.focus = survey.find_node(options.focus)
            self.nodes, operations = neighbourhood(survey, self.focus, options.radius), []
            self.subject = f"Around {shortened(explanation.name(self.focus), LONGEST_NAME)}"
        has_outline = operations and not options.level and not self._is_worksheet
        self.outline = Outline(survey, operations, self.opened) if has_outline else None

    @cached_property
    def drawn(self) -> Explanation:
        """The graph as it is drawn. A worksheet asks about every node, so it leaves none out."""
        whole = self.survey.explanation
        view = whole if self._is_worksheet else whole.without_sum_starts()
        return view if self.focus is None or self.focus in view.inputs else whole

    def folded(self, limit: int) -> list[Part]:
        return fold(
            self.survey, self.nodes, self.outline, self._level, self.opened, self.focus, limit
        )
