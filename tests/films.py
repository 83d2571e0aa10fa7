"""Reading a reel as the player does, and checking in a browser what it drew."""

import json
import math
import re
from dataclasses import dataclass

from engine.figures.film.reel import BULKY


@dataclass
class Beat:
    text: str
    link: list | None
    frames: dict  # each screen's shapes, with the first variant's
    variants: list

    def shapes(self, name, kind, screen="wide"):
        return [it for it in self.frames[screen] if (it["name"], it["kind"]) == (name, kind)]

    def words(self, name, screen="wide"):
        (shape,) = self.shapes(name, "text", screen)
        return shape["words"]

    def values(self, name, screen="wide"):
        (shape,) = self.shapes(name, "cells", screen)
        return shape["values"]


def beats_of(reel):
    film = json.loads(reel)
    pool = film["pool"]

    def shapes(numbers):
        rows = (pool[number] for number in numbers)
        named = (zip(pool[names], parts, strict=True) for names, *parts in rows)
        return [{name: pool[it] if name in BULKY else it for name, it in each} for each in named]

    return [
        Beat(
            beat["text"],
            beat["link"],
            {
                screen: shapes(frame["shapes"] + (frame["variants"] or [[]])[beat["variant"]])
                for screen, frame in beat["frames"].items()
            },
            [*map(shapes, beat["frames"]["wide"]["variants"])],
        )
        for beat in film["beats"]
    ]


def assert_fits(beat, screens):
    """Its words are filled in, and its shapes distinct, legible and within the picture."""
    assert not re.search(r"\b(nan|inf|None)\b|\[\[|{}", beat.text), beat.text
    for screen in screens:
        shapes = beat.frames[screen.name]
        names = [(shape["kind"], shape["name"]) for shape in shapes]
        assert shapes and len(set(names)) == len(names), beat.text
        for shape in (it for it in shapes if "x" in it):
            assert shape["x"] >= -1 and shape["x"] + shape.get("width", 0) <= screen.width + 1
            assert shape["y"] >= -1 and shape["y"] + shape.get("height", 0) <= screen.height + 1
            assert shape.get("size", math.inf) >= screen.small, shape
            assert not re.search(r"\b(nan|inf)\b", shape.get("words", "")), shape


GO_TO = """beat => {
  const slider = document.querySelector('.gf-track input');
  slider.value = beat;
  for (const type of ['input', 'change']) slider.dispatchEvent(new Event(type));
}"""

# Words that overlap, leave the picture or are too small, as the browser really drew them.
FLAWS = """smallest => {
  const svg = document.querySelector('.gf-screen svg');
  const edge = svg.getBoundingClientRect();
  const scale = edge.width / svg.viewBox.baseVal.width;
  const flaws = [];
  const shown = [...svg.children].filter(shape => shape.style.display !== 'none');
  const lines = shown.flatMap(shape => [...shape.querySelectorAll('tspan')])
    .filter(line => line.textContent.trim()).map(line => {
      const size = line.parentElement.getAttribute('font-size') * scale;
      const {left, right, top, bottom} = line.getBoundingClientRect();
      const isTurned = !line.parentElement.getAttribute('transform').endsWith('(0)');
      const [x, y] = [(left + right) / 2, (top + bottom) / 2];
      const box = isTurned ? [x - 0.42 * size, top, x + 0.42 * size, bottom]
        : [left, y - 0.42 * size, right, y + 0.42 * size];
      return {words: line.textContent, size, box};
    });
  const leaves = ([left, top, right, bottom]) =>
    left < edge.left - 1.5 || top < edge.top - 1.5
    || right > edge.right + 1.5 || bottom > edge.bottom + 1.5;
  for (const [at, {words, size, box: a}] of lines.entries()) {
    if (size < smallest) flaws.push(`small: ${words} ${size.toFixed(1)}`);
    if (leaves(a)) flaws.push(`clipped: ${words}`);
    for (const {words: other, box: b} of lines.slice(at + 1))
      if (a[0] < b[2] - 1 && b[0] < a[2] - 1 && a[1] < b[3] - 1 && b[1] < a[3] - 1)
        flaws.push(`overlap: ${words} / ${other}`);
  }
  for (const shape of shown.filter(it => it.tagName !== 'text')) {
    const {left, top, right, bottom} = shape.getBoundingClientRect();
    if (leaves([left, top, right, bottom])) flaws.push(`clipped: ${shape.dataset.name}`);
  }
  return flaws;
}"""
