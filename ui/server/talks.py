"""A talk is a list of scenes, kept as a small TOML file that people can edit."""

import re
import tomllib
import zlib
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
import tomli_w

from engine import InputError
from engine.lazy import cached_property
from engine.training.text_files import decode_exactly

from .. import assets
from ..stages import STAGES

FORMAT_VERSION = 1
MOST_SCENES = 200
MOST_BYTES = 2**20
SHIPPED = ("tour", "lecture", "sequel")
OWN_TALK = "mine"
PRESENTING = ("talk", "scene", "present")  # the settings that say how a view is being shown
NOT_IN_SCENES = (*PRESENTING, "only")


class Scene(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    title: str
    page: str
    notes: str = ""
    view: Annotated[dict[str, str | int | float], msgspec.Meta(max_length=60)] = {}
    keep: tuple[Literal["model", "text"], ...] = ()  # as the visitor has them

    @property
    def values(self) -> dict[str, str]:
        return {n: str(value) for n, value in self.view.items() if n not in NOT_IN_SCENES}


class Talk(msgspec.Struct, frozen=True, dict=True):
    title: str
    scenes: tuple[Scene, ...] = ()

    @cached_property
    def nbytes(self) -> int:
        return len(write(self))

    @cached_property
    def stamp(self) -> int:
        return zlib.crc32(write(self))

    def with_scenes(self, scenes: list[Scene]) -> "Talk":
        if len(scenes) > MOST_SCENES:
            raise InputError(f"A talk holds at most {MOST_SCENES} scenes, not {len(scenes)}.")
        return Talk(self.title, tuple(scenes))


def _scene(number: int, entry: object, name: str) -> Scene:
    try:
        scene = msgspec.convert(entry, Scene)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}, scene {number}: {str(error).replace('$.', '')}.") from error
    if (page := scene.page.strip().lower()) not in STAGES:
        raise InputError(
            f"{name}, scene {number}: there is no page {scene.page[:40]!r}. "
            f"The pages are {', '.join(STAGES)}."
        )
    return msgspec.structs.replace(scene, page=page)


def _parsed(text: str, name: str) -> dict[str, Any]:
    lines = re.split(r"\r\n?|\n", text)
    try:
        return tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        # Written out like this, a no-break space or a stray fence can be seen.
        place = re.search(r"at line (\d+), column (\d+)\)$", str(error))
        line = place and lines[int(place[1]) - 1][max(0, int(place[2]) - 60) :][:80]
        shown = f" It reads: {line!r}" if line else ""
        raise InputError(f"{name} is not valid TOML: {error}.{shown}") from error


def read(data: bytes, name: str) -> Talk:
    found = _parsed(decode_exactly(data, name, MOST_BYTES), name)
    version, title, entries = (found.pop(key, None) for key in ("format", "title", "scene"))
    if version is None:
        raise InputError(f"{name} must begin with the line: format = {FORMAT_VERSION}")
    if str(version) != str(FORMAT_VERSION):
        raise InputError(
            f"{name} has talk format {version!r}, and this Glassformer reads {FORMAT_VERSION}."
        )
    if found:
        raise InputError(f"{name}: {next(iter(found))!r} is not one of format, title, [[scene]].")
    if not isinstance(title, str):
        raise InputError(f'{name} needs a title before its first scene, as in title = "My talk".')
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{name} has no scenes. Each one begins with the line [[scene]].")
    return Talk(title).with_scenes([_scene(n, entry, name) for n, entry in enumerate(entries, 1)])


def write(talk: Talk) -> bytes:
    parts = [tomli_w.dumps({"format": FORMAT_VERSION, "title": talk.title})]
    for scene in talk.scenes:
        fields = {"title": scene.title, "page": scene.page, "notes": scene.notes}
        kept = {"keep": scene.keep} if scene.keep else {}
        view = f"[scene.view]\n{tomli_w.dumps(scene.view)}" if scene.view else ""
        parts.append(f"[[scene]]\n{tomli_w.dumps(fields | kept)}{view}")
    return "\n".join(parts).encode()


def _shipped_file(name: str) -> bytes:
    return (assets.FOLDER / "talks" / f"{name}.toml").read_bytes()


@cache
def shipped(name: str) -> Talk:
    return read(_shipped_file(name), name)


def models_for(name: str) -> list[str]:
    """What a shipped talk's first line says to fetch, as a scene can use more than it names."""
    line = _shipped_file(name).decode().splitlines()[0]
    return line.partition("glassformer fetch")[2].split()
