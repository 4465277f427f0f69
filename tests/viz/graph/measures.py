"""Faults and figures of a picture, read from its marks alone."""

import math

import numpy as np

from chainrule.viz.graph.render.picture import Arrow, Frame, Words
from chainrule.viz.graph.scene import Box
from chainrule.viz.graph.text import SIZE


def points(path, step=3, sparse=False):
    """Points along a path, about `step` apart. If `sparse`, a straight piece has only its ends."""
    found = [np.array(path[0], float)]
    for piece in path[1:]:
        controls = np.vstack([found[-1][-1], piece])
        length = np.linalg.norm(np.diff(controls, axis=0), axis=1).sum()
        t = np.linspace(0, 1, 2 + int(length / step))[1:, None]
        if sparse and len(piece) == 1 and len(t) > 3:
            t = t[[0, -2, -1]]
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


def length(paths):
    return sum(np.linalg.norm(np.diff(points(path), axis=0), axis=1).sum() for path in paths)


def crossings(paths):
    """The number of places where two paths cross. Paths that run together do not cross."""
    lines = [points(path, step=8, sparse=True) for path in paths]
    extents = [(*(line.min(axis=0) - 1), *(line.max(axis=0) + 1)) for line in lines]
    places = set()
    for index, a in enumerate(lines):
        for b, extent in zip(lines[:index], extents, strict=False):
            if not meet(extents[index], extent):
                continue
            if min(math.dist(a[0], b[0]), math.dist(a[-1], b[-1])) < 0.1:
                a_own, b_own = _apart(a, b), _apart(b, a)
            else:
                a_own, b_own = a, b
            u, v = np.diff(a_own, axis=0)[:, None], np.diff(b_own, axis=0)[None]
            gap = b_own[None, :-1] - a_own[:-1, None]
            with np.errstate(all="ignore"):
                s, t = _cross(gap, v) / _cross(u, v), _cross(gap, u) / _cross(u, v)
            met = (abs(_cross(u, v)) > 1e-6) & (s >= 0) & (s < 1) & (t >= 0) & (t < 1)
            for i, j in zip(*met.nonzero(), strict=True):
                places.add(tuple(np.round(a_own[i] + s[i, j] * u[i, 0])))
    return len(places)


def _cross(u, v):
    return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]


def _apart(a, b):
    """The points of one line, without the ends at which it runs along another."""
    u, gap = np.diff(b, axis=0), a[:, None] - b[:-1]
    along = np.clip((gap * u).sum(axis=2) / np.maximum((u * u).sum(axis=1), 1e-9), 0, 1)
    away = np.flatnonzero(np.linalg.norm(gap - along[..., None] * u, axis=2).min(axis=1) > 1)
    return a[away[0] : away[-1] + 1] if len(away) else a[:1]
