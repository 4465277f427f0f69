"""Write the widths of DejaVu Sans's characters to the package, so that layout needs no font.

Run it from the root of the checkout: python .ci/character_widths.py
"""

import json
from pathlib import Path

import matplotlib
from fontTools.ttLib import TTFont

FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
TARGET = Path("chainrule/viz/graph/character_widths.json")
CREDIT = (
    "Measured from DejaVu Sans, as shipped with matplotlib. The font is (c) 2003 Bitstream, Inc. "
    "and (c) 2006 Tavmjong Bah, under the Bitstream Vera licence; DejaVu's changes are in the "
    "public domain."
)


def measure(file: str) -> dict[str, object]:
    """Widths in thousandths of the font size, for each run of consecutive code points."""
    font = TTFont(FONTS / file)

    def width(glyph: str) -> int:
        return round(1000 * font["hmtx"][glyph][0] / font["head"].unitsPerEm)

    runs: dict[int, list[int]] = {}
    start = previous = -2
    for code, glyph in sorted(font.getBestCmap().items()):
        start, previous = start if code == previous + 1 else code, code
        runs.setdefault(start, []).append(width(glyph))
    return {"missing": width(".notdef"), "runs": runs}


if __name__ == "__main__":
    widths = {"regular": measure("DejaVuSans.ttf"), "bold": measure("DejaVuSans-Bold.ttf")}
    content = json.dumps({"credit": CREDIT, **widths}, separators=(",", ":"))
    TARGET.write_text(content + "\n", encoding="ascii")
