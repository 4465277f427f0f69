"""Labels in Korean, Hebrew and Arabic get their letters, and formulas keep their order."""

import re
import unicodedata

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager, pyplot
from PIL import Image

import chainrule as cr
from chainrule import exercises, nn, viz
from chainrule.viz import fonts
from tests.viz.graph.examples import groups

START, END = "\u2068", "\u2069"
NAMES = ["משקל", "وزن", "א1_x", "משקל (גרם)", "نیم\u200cفاصله", "x٣", "שם ארוך מאוד " * 5]


def square_font(path, family, characters, side):
    """A font that draws each of `characters` as a filled square."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in (0, side), (side, side), (side, 0):
        pen.lineTo(corner)
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "square"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "square"))
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": family, "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return font_manager.FontEntry(str(path), name=family, weight=400, size="scalable")


@pytest.fixture
def mac_fonts(tmp_path, monkeypatch):
    """A Korean font with large squares for letters, after others that draw nothing to speak of."""
    entries = [
        square_font(tmp_path / "a.ttf", ".LastResort", "가", 1),
        square_font(tmp_path / "b.ttf", "A Placeholder", "가\u0378", 1),
        font_manager.FontEntry(str(tmp_path / "gone.ttf"), name="A Removed Font"),
        square_font(tmp_path / "c.ttf", "Korean", "가", 900),
    ]
    ours = [entry for entry in font_manager.fontManager.ttflist if entry.name == "DejaVu Sans"]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", ours + entries)
    fonts._family_with.cache_clear()
    yield
    fonts._family_with.cache_clear()


def has_a_square(path, side):
    dark = np.asarray(Image.open(path).convert("L")) < 70
    for axis in 0, 1:
        dark = np.lib.stride_tricks.sliding_window_view(dark, side, axis).all(-1)
    return dark.any()


def test_korean_letters_come_from_a_real_font(mac_fonts, tmp_path):
    for name, expected in ("가", True), ("x", False):
        assert has_a_square(viz.draw(cr.Value(1.0, name)).save(tmp_path / "a.png"), 10) == expected
        figure = viz.training_curves({name: [2, 1]})
        figure.savefig(tmp_path / "b.png")
        pyplot.close(figure)
        assert has_a_square(tmp_path / "b.png", 10) == expected


def assert_isolated(text):
    """On each line, the isolates pair up, and no right-to-left letter is outside one."""
    assert START in text and "\\u20" not in text
    for row in text.splitlines():
        while (shorter := re.sub(f"{START}[^{START}{END}]*{END}", "", row)) != row:
            row = shorter
        assert not {unicodedata.bidirectional(c) for c in row} & {"R", "AL", "AN", "FSI", "PDI"}


@pytest.mark.parametrize("name", NAMES)
def test_each_name_is_isolated(name):
    a, twin, b = cr.Value(2.0, name), cr.Value(4.0, name), cr.Value(3.0, "ב")
    y = a * b + twin
    explanation, stepper, problem = cr.explain(y), viz.step_through(y), exercises.Problem(y)
    assert a.label == name and explanation.name(y) == "y"
    assert f"∂u/∂{START}ב{END} = " in explanation.table()
    rows = [
        row for kind in ("node", "edge") for rows in groups(viz.draw(y).svg, kind) for row in rows
    ]
    for text in (
        explanation.table(),
        explanation._repr_html_(),
        explanation.paths(a)[0].text,
        "\n".join(rows),
        viz.draw(y, title=name[:20], notes=name[:20]).source.replace("<br/>", "\n"),
        "\n".join(step.text for step in stepper.steps),
        problem.form(),
        repr(problem),
        repr(problem.mark({"gradient ב": 7})),
    ):
        assert_isolated(text)


def test_names_are_typed_without_the_marks():
    problem = exercises.from_expression("y = א*ב", {"א": 2, "ב": 3})
    assert problem.solution["gradient א"] == 3
    assert problem.mark({"dy/dא": 3, "y->ב": 2}).score == 2
    assert problem.mark(problem.form().replace(f"ב{END} = ", f"ב{END} = 2")).score == 3
    assert "Around" in viz.draw(problem.output, focus="א").svg


def test_a_label_cannot_reorder_the_text_around_it():
    for label in "a\u202eb", f"{END}א", f"{START}א":
        table = cr.explain(cr.Value(1.0, label) * cr.Value(2.0, "ב")).table()
        assert "\u202e" not in table
        assert_isolated(table.replace("\\u202e", ""))


def ink_widths(picture):
    """The width of each mark in a picture of one line of text, from left to right."""
    inked = np.r_[False, (np.asarray(picture.convert("L")) < 160).any(0), False]
    return np.diff(np.flatnonzero(np.diff(inked)))[::2]


@pytest.mark.filterwarnings("error:Glyph")
def test_the_order_of_names_and_letters_in_a_png(tmp_path):
    """ש is wide and ו is narrow. A word starts on the right, and the sum starts on the left."""
    drawing = viz.draw(cr.Value(1.0, "שו") + cr.Value(2.0, "וש"), backward=False)
    picture = Image.open(drawing.save(tmp_path / "a.png"))
    marks = drawing.picture.marks[drawing.scene.boxes[-1]]
    words = next(mark for mark in marks if hasattr(mark, "line"))
    half = words.line.width / 2 + 1
    corners = 2 * np.array([words.x - half, words.y - 10, words.x + half, words.y + 2])
    *_, first, second, _, third, fourth = ink_widths(picture.crop(corners.round().tolist()))
    assert 2 * first < second and third > 2 * fourth


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("name", NAMES[:3])
def test_plots_draw_such_names_with_no_missing_glyph(name):
    circuit = nn.logic.Circuit([name * 4, "ב"])
    circuit.add([0, 1], [1, 1], threshold=1)
    for plot in viz.network(circuit), viz.karnaugh_map([0, 1, 0, 0], inputs=[name, "ב"]):
        plot.figure.canvas.draw()
        pyplot.close(plot.figure)


def test_the_marks_take_no_room_in_a_printed_table():
    def table(name):
        return cr.explain(cr.Value(2.0, name) * cr.Value(3.0, "k")).table()

    assert re.sub(f"[{START}{END}]", "", table("אב")) == table("qq").replace("qq", "אב")
