"""Reading a saved talk without a browser."""

import html
import json
import re

from ui.server.talks import Scene, Talk
from ui.shell import offline


class SavedTalk:
    def __init__(self, data, gaps=()):
        self.page, self.gaps = data.decode(), gaps
        content = json.loads(re.search(r'id="content">(.*?)</script>', self.page, re.S)[1])
        self.scenes, self.pool = content["scenes"], content["pool"]

    def pieces(self, number, kind=None):
        pieces = [self.pool[at] for at in self.scenes[number].get("pieces", ())]
        return [piece for piece in pieces if kind in (None, piece["kind"])]

    def markup(self, number):
        drawn = (piece.get("html") or piece.get("svg") or "" for piece in self.pieces(number))
        return self.scenes[number]["layout"] + "".join(drawn)

    def text(self, number):
        return words_of(self.markup(number))


def words_of(markup):
    return html.unescape(re.sub(r"<span popover.*?</span>|<[^>]+>", "", markup))


def scene(page, keep=(), **view):
    return Scene(f"{page} {view.get('tab', '')}", page, view=view, keep=keep)


def saved(*scenes, visitor="0" * 32, now=None, report=lambda share: None, **more):
    result = offline.save(Talk("A talk", scenes), visitor, now or {}, report, **more)
    return SavedTalk(result.data, result.gaps)
