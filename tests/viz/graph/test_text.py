"""The packaged character widths, against the font itself."""

from pathlib import Path

import matplotlib
import pytest
from PIL import ImageFont

from chainrule.viz.graph.text import SIZE, Span


@pytest.mark.parametrize(("bold", "file"), [(False, "DejaVuSans"), (True, "DejaVuSans-Bold")])
def test_widths_are_those_of_the_font(bold, file):
    path = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{file}.ttf"
    font = ImageFont.truetype(str(path), 1000)
    for character in "".join(map(chr, range(32, 127))) + "∂∇−×·⊙≈‖ᵀ²₁θЖéא…⚠ก":
        expected = font.getlength(character) * SIZE / 1000
        assert Span(character, bold=bold).width == pytest.approx(expected, abs=0.02), character
