"""The stepper as one HTML file, with its picture, steps, style and script inside."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from string import Template
from typing import NamedTuple

from ..render.picture import Picture
from ..render.svg import as_image
from .bundle import asset, script
from .view import ROLES, View, node_numbers

CONTROLS_HEIGHT = 176


class Feature(NamedTuple):
    """A part of the page that brings its own data, scripts and style sheets."""

    #: Entries for `data` in scripts/data.js.
    data: Mapping[str, object]
    #: Paths within this package.
    scripts: Sequence[str] = ()
    styles: Sequence[str] = ()


def as_page(view: View, features: Sequence[Feature] = ()) -> str:
    options = view.composer.options
    first = view.data(node_numbers(view.composer.explanation))
    core = {"view": first, "digits": options.digits, "decimals": options.decimals}
    features = [Feature(core, ["scripts/main.js"], ["page.css"]), *features]
    data = {key: value for feature in features for key, value in feature.data.items()}
    palette = "".join(
        f':root{{--{role}:{colour}}}[fill="{colour}"]{{fill:var(--{role})}}'
        f'[stroke="{colour}"]{{stroke:var(--{role})}}'
        for colour, role in ROLES.items()
    )
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Template(asset("page.html")).substitute(
        title=escape(view.drawing.picture.description),
        style=palette + "".join(asset(path) for feature in features for path in feature.styles),
        picture=view.svg,
        # With no "<" in it, no label can end the script element.
        data=text.replace("<", "\\u003c"),
        script=script(*(path for feature in features for path in feature.scripts)),
    )


def as_embedded(page: str, picture: Picture) -> str:
    """The page in a frame laid over the finished picture.

    The frame keeps each stepper apart from the notebook and from the others. Where a viewer
    removes frames, as GitHub and an untrusted notebook do, the picture is what remains.
    """
    # Single quotes enclose it, so the page's many double quotes need no escaping.
    document = escape(page, quote=False).replace("'", "&#39;")
    return (
        f'<div style="position:relative;min-height:220px;padding-bottom:{CONTROLS_HEIGHT}px">'
        f"{as_image(picture, 'max-height:760px;object-fit:contain')}"
        f'<iframe title="{escape(picture.description)}, step by step" sandbox="allow-scripts" '
        'allow="fullscreen *" style="position:absolute;inset:0;width:100%;height:100%;border:0" '
        f"srcdoc='{document}'></iframe></div>"
    )
