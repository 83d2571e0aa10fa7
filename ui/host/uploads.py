"""Files that a visitor chose. They arrive as an event, so no later click can lose them."""

import msgspec

from engine import InputError
from engine.training.text_files import check_size


class File(msgspec.Struct):
    name: str
    size: int
    data: bytes  # empty if the files are over the limit together


def files_in(argument: str, most_bytes: int) -> list[File]:
    files = msgspec.json.decode(argument, type=list[File])
    if not files:
        raise InputError("No file was chosen.")
    size = sum(max(file.size, len(file.data)) for file in files)
    check_size(size, ", ".join(file.name for file in files), most_bytes)
    return files
