"""Everything that the inspector's scripts read, as one feature of the page."""

import numpy as np

from .... import style
from ...collapse.parts import Kind
from ...compose import Composer
from ...heat_maps import FAINTEST
from ...scene import Scene
from ..html_file import Feature
from .capacity import Held, left_out
from .edge_table import EdgeTable
from .groups import Groups
from .maps import maps
from .node_table import NodeTable
from .packing import Pack


@np.errstate(all="ignore")
def inspector(scene: Scene, composer: Composer) -> Feature:
    explanation, options = composer.explanation, composer.options
    held = Held(explanation, composer.survey)
    pack = Pack(options.digits if options.decimals is None else None)
    nodes = NodeTable(held, pack, options.backward)
    for part in composer.parts:  # The picture draws x·W + b as one box, and gives x·W no name.
        for product in part.nodes[1:] if part.kind is Kind.SINGLE else ():
            nodes.name_by_expression(product)
    edges = EdgeTable(nodes, pack)
    edge_data = edges.data()  # It adds rows for plain numbers, so it comes before the groups.
    groups = Groups(nodes, composer)
    tables = {
        "edges": edge_data,
        "nodes": nodes.data(),
        "maps": maps(groups, pack),
        "groups": groups.data(pack),
        "boxes": [groups.of_box(box) for box in scene.boxes],
        "colours": {
            "positive": style.POSITIVE,
            "negative": style.NEGATIVE,
            "faintest": FAINTEST,
        },
        "backward": options.backward,
        "leftOut": left_out(held, nodes.arrays_left_out, edges.unsplit),
    }
    return Feature(
        {"inspector": pack.text(tables)}, ["inspector/main.js"], ["inspector/inspector.css"]
    )
