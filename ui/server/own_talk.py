"""The talk that a visitor is building. A private server keeps it on disk."""

from contextlib import suppress
from pathlib import Path

from engine import InputError

from . import talks
from .talks import Talk

EMPTY = Talk("My talk")


def _read(path: Path) -> Talk | None:
    with suppress(OSError, InputError):
        return talks.read(path.read_bytes(), path.name)
    return None


class OwnTalk:
    def __init__(self, owner: str, folder: Path | None) -> None:
        self.path = folder / f"{owner}.toml" if folder else None
        self.now = (self.path and _read(self.path)) or EMPTY
        self.before: Talk | None = None  # so that the last change can be undone
        if self.path and self.now is EMPTY:
            with suppress(OSError):  # a file spoilt by hand must not be written over
                self.path.rename(self.path.with_suffix(".unreadable"))

    def change(self, talk: Talk) -> None:
        self.before, self.now = self.now, talk
        if not self.path:
            return
        try:
            if not talk.scenes:
                self.path.unlink(missing_ok=True)
                return
            self.path.parent.mkdir(parents=True, exist_ok=True)
            partial = self.path.with_suffix(".partial")
            partial.write_bytes(talks.write(talk))
            partial.replace(self.path)
        except OSError as error:
            raise InputError(
                f"{self.path} can't be written: {error.strerror}. Download your talk to keep it."
            ) from error

    def others(self) -> dict[str, Talk]:
        """By name: what was made on this computer in another browser, or on another port."""
        paths = sorted(self.path.parent.glob("*.toml")) if self.path else []
        return {p.stem: talk for p in paths if p != self.path and (talk := _read(p))}

    def delete_other(self, name: str) -> None:
        if self.path and name in self.others():
            try:
                self.path.with_stem(name).unlink()
            except OSError as error:
                raise InputError(f"That talk can't be deleted: {error.strerror}.") from error
