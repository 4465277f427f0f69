"""The stepper as one HTML file, with its picture, steps, style and script inside."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from html import escape
from string import Template
from typing import NamedTuple

from ...style import WARNING
from ..render.picture import Picture
from ..render.svg import as_image
from .bundle import asset, script
from .view import ROLES, View

#: In pixels: what a notebook's frame adds to the picture, and the least that it has in all.
CONTROLS_HEIGHT, LEAST_HEIGHT = 176, 570


class Feature(NamedTuple):
    """A part of the page that brings its own data, scripts and style sheets."""

    #: Entries for `data` in scripts/data.js.
    data: Mapping[str, object]
    #: Paths within this package.
    scripts: Sequence[str] = ()
    styles: Sequence[str] = ()


def as_page(view: View, features: Sequence[Feature] = ()) -> str:
    options = view.composer.options
    picture = view.svg  # First, as it adds to the view's readings.
    core = {"view": view.data(), "digits": options.digits, "decimals": options.decimals}
    features = [
        Feature(core, ["scripts/main.js"], ["page.css"]),
        Feature(view.what_if, ["what_if/panel.js"], ["what_if/what_if.css"]),
        *features,
    ]
    data = {key: value for feature in features for key, value in feature.data.items()}
    palette = "".join(
        f':root{{--{role}:{colour}}}[fill="{colour}"]{{fill:var(--{role})}}'
        f'[stroke="{colour}"]{{stroke:var(--{role})}}'
        for colour, role in ROLES.items()
    )
    # A finding is about the recorded numbers, so it goes when they are edited.
    palette += f'.edited [fill="{WARNING}"]{{opacity:0}}'
    palette += f'.edited [stroke="{WARNING}"]{{stroke:var(--wire)}}'
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Template(asset("page.html")).substitute(
        title=escape(view.heading or view.picture.description),
        heading=escape(view.heading),
        style=palette + "".join(asset(path) for feature in features for path in feature.styles),
        picture=picture,
        # With no "<" in it, no label can end the script element.
        data=text.replace("<", "\\u003c"),
        script=script(*(path for feature in features for path in feature.scripts)),
    )


def as_embedded(page: str, picture: Picture) -> str:
    """The page in a frame laid over the finished picture.

    The frame keeps each stepper apart from the notebook and from the others. Where a viewer
    removes frames, as GitHub and an untrusted notebook do, the picture is what remains.
    """
    # Every output of a notebook carries a copy, so it is compressed.
    packed = base64.b64encode(zlib.compress(page.encode(), 9)).decode()
    document = f"<script>const packed = `{packed}`;{asset('notebook/unpack.js')}</script>"
    return (
        f'<div style="position:relative;min-height:{LEAST_HEIGHT - CONTROLS_HEIGHT}px;'
        f'box-sizing:content-box;padding-bottom:{CONTROLS_HEIGHT}px">'
        f"{as_image(picture, 'max-height:620px;object-fit:contain')}"
        f'<iframe title="{escape(picture.description)}, step by step" sandbox="allow-scripts" '
        'allow="fullscreen *" style="position:absolute;inset:0;width:100%;height:100%;border:0" '
        f'srcdoc="{escape(document)}"></iframe>'
        f"<script>{{{asset('notebook/keys.js')}}}</script></div>"
    )
