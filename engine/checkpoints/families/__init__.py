"""One file for each family of published models. Each defines `FAMILY`, and is found here."""

import importlib
import pkgutil

import msgspec

from ...errors import InputError
from ...model import Config
from ..family import Family, Settings, require, tasks, unsupported

_FILES = [importlib.import_module(f".{m.name}", __name__) for m in pkgutil.iter_modules(__path__)]
FAMILIES: dict[str, Family] = {file.FAMILY.model_type: file.FAMILY for file in _FILES}


def describe(settings: Settings) -> tuple[Family, Config]:
    """Read a `config.json`. What we can't reproduce exactly is refused by name."""
    kind = settings.get("model_type")
    if not isinstance(kind, str) or kind not in FAMILIES:
        raise InputError(f"This model's type is {kind!r}. Supported: {', '.join(FAMILIES)}.")
    require(settings, add_cross_attention=False, quantization_config=None, pruned_heads={})
    require(settings, auto_map=None)  # remote code, which could do anything
    try:
        named = tasks(settings)
        if named and not set(named) & set(FAMILIES[kind].tasks):
            raise unsupported("architectures", settings["architectures"])
        config = FAMILIES[kind].config(settings)
        return FAMILIES[kind], msgspec.convert(vars(config), Config)  # which checks the types
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"This model's config.json has a bad value: {error}.") from error
    except KeyError as error:
        raise InputError(f"This model's config.json has no {error}.") from error
