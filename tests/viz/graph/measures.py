"""Faults and figures of a picture, read from its marks alone."""

import numpy as np

from chainrule.viz.graph.render.picture import Arrow, Frame, Words
from chainrule.viz.graph.scene import Box
from chainrule.viz.graph.text import SIZE


def points(path, step=3):
    """Points along a path, about `step` apart."""
    found = [np.array(path[0], float)]
    for piece in path[1:]:
        controls = np.vstack([found[-1][-1], piece])
        length = np.linalg.norm(np.diff(controls, axis=0), axis=1).sum()
        t = np.linspace(0, 1, 2 + int(length / step))[1:, None]
        weights = [1 - t, t]
        if len(piece) == 3:
            weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]
        found.append(np.hstack(weights) @ controls)
    return np.vstack(found)


def texts(picture):
    """(owner, text, rectangle) for each line of text. A rectangle is left, top, right, bottom."""
    for owner, marks in picture.marks.items():
        for mark in marks:
            if isinstance(mark, Words) and mark.line.text.strip():
                width = sum(span.width for span in mark.line.spans) * mark.size / SIZE
                left = mark.x - mark.centred * width / 2
                top, bottom = mark.y - 0.8 * mark.size, mark.y + 0.2 * mark.size
                yield owner, mark.line.text, (left, top, left + width, bottom)


def frames(picture):
    """(owner, corner radius, rectangle) for each box, and each name that stands for one."""
    for owner, marks in picture.marks.items():
        cards = [m for m in marks if isinstance(m, Frame) and m.radius >= 7]
        if owner is not None and cards:
            x, y, width, height = cards[-1].rectangle
            yield owner, cards[-1].radius, (x, y, x + width, y + height)


def wires(picture):
    for owner, marks in picture.marks.items():
        yield from ((owner, mark) for mark in marks if isinstance(mark, Arrow))


def distance(spots, rectangle, radius=0):
    """From each point to a rounded rectangle; below zero inside it."""
    low, high = np.array(rectangle[:2]) + radius, np.array(rectangle[2:]) - radius
    gaps = np.maximum(low - spots, spots - high)
    return np.linalg.norm(np.maximum(gaps, 0), axis=1) + np.minimum(gaps.max(axis=1), 0) - radius


def meet(a, b):
    return min(a[2], b[2]) - max(a[0], b[0]) > 0.5 and min(a[3], b[3]) - max(a[1], b[1]) > 0.5


def faults(picture):
    """What overlaps, sticks out, or is not joined up."""
    words, cards = list(texts(picture)), list(frames(picture))
    found = []
    for index, (owner, text, place) in enumerate(words):
        found += [f"{text} meets {other}" for _, other, at in words[:index] if meet(place, at)]
        found += [f"{text} meets a box" for o, _, at in cards if o is not owner and meet(place, at)]
    for index, (*_, place) in enumerate(cards):
        found += ["two boxes meet" for *_, other in cards[:index] if meet(place, other)]
    for *_, (left, top, right, bottom) in words + cards:
        if min(left, top) < 0 or right > picture.width or bottom > picture.height:
            found.append("something sticks out")
    places = {owner: (place, radius) for owner, radius, place in cards}
    for owner, arrow in wires(picture):
        spots = points(arrow.path)
        whole = (*(spots.min(axis=0) - 1), *(spots.max(axis=0) + 1))
        for _, radius, place in cards:
            if meet(whole, place) and distance(spots, place, radius).min() < -0.5:
                found.append("a wire passes through a box")
        for _, text, place in words:
            if meet(whole, place) and distance(spots, place).min() < -0.5:
                found.append(f"a wire crosses {text}")
        if not isinstance(owner, Box):
            source = places.get(owner, places[owner.source])
            ends = (
                distance(spots[:1], *source),
                distance(np.array(arrow.head[1:2]), *places[owner.target]),
            )
            if max(map(abs, ends)) > 4.5:
                found.append(f"the wire from {owner.source.name} to {owner.target.name} is loose")
    return found


def points_on_a_slide(picture):
    """The size of the smallest text, when the picture fills a slide of 960 × 540 points."""
    sizes = [m.size for marks in picture.marks.values() for m in marks if isinstance(m, Words)]
    return min(sizes) * min(960 / picture.width, 540 / picture.height)
