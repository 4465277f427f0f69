"""Which boxes stand together on a panel: those of one layer, or of one open call."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ...autograd.module_calls import Call
from .collapse.parts import Kind, Part, users
from .collapse.survey import Survey
from .scene import Box, Cluster

#: A call with this share of the boxes is the picture itself, and needs no panel.
WHOLE_PICTURE = 0.7
#: Kinds of part that may hold nodes of several layers.
MIXED = (Kind.STRETCH, Kind.CROWD, Kind.INPUTS)

#: A module or function, with the parts on its panel.
Panel = tuple[object, list[Part]]


def set_clusters(survey: Survey, boxes: Mapping[Part, Box], opened: Sequence[object]) -> None:
    parts = list(boxes)
    by_calls = survey.has_functions or any(part.section for part in parts)
    for module, members in _calls(survey, parts, opened) if by_calls else _layers(survey, parts):
        if 1 < len(members) < len(parts):
            cluster = Cluster(survey.module_name(module))
            for part in members:
                boxes[part].cluster = cluster


def _layers(survey: Survey, parts: Sequence[Part]) -> list[Panel]:
    members: dict[int, list[Part]] = defaultdict(list)
    for part in parts:
        layer = survey.layer(part.node)
        if layer is not None and part.module != id(layer) and part.kind not in MIXED:
            members[id(layer)].append(part)
    return [(survey.modules[key], found) for key, found in members.items()]


def _calls(survey: Survey, parts: Sequence[Part], opened: Sequence[object]) -> list[Panel]:
    """The outermost open calls, each with its parts and the leaves that only they use."""
    scopes = {}
    for part in parts:
        if part.node.op:
            first = part.section.start if part.section else part.node
            scopes[part] = [call for call in survey.scopes[part.node] if call.made(first)]
    counts = Counter(call.start for scope in scopes.values() for call in scope)
    most, wanted = WHOLE_PICTURE * len(scopes), set(map(id, opened))
    calls: dict[Part, Call] = {}
    for part, scope in scopes.items():
        call = next((x for x in scope if counts[x.start] <= most or id(x.module) in wanted), None)
        if call and part.kind not in (*MIXED, Kind.STEP, Kind.LAYER, Kind.OTHER_CALLS):
            calls[part] = call
    for part, onward in users(parts).items():
        starts = {calls[user].start if user in calls else None for user in onward}
        is_open = onward[0] in calls and onward[0].module != id(calls[onward[0]].module)
        if part.is_leaf and len(starts) == 1 and is_open and part.kind is not Kind.SHARED:
            calls[part] = calls[onward[0]]
    panels: dict[int, Panel] = {}
    for part, call in calls.items():
        panels.setdefault(call.start, (call.module, []))[1].append(part)
    return list(panels.values())
