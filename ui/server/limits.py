"""What the operator may set, through secrets or the environment, and the defaults."""

from functools import cache

import msgspec
import streamlit as st

from engine import InputError, Model
from engine.memory import total_memory

from ..host.access import is_forwarded, is_loopback, setting

MB = 2**20


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """Each field is set as GLASSFORMER_<NAME>. These are a public server's defaults."""

    public: bool = True
    prompt_tokens: int = 0  # 0: worked out for each model, from the memory for results
    tokenizer_characters: int = 20_000
    chat_tokens: int = 1024
    memory_mb: int = 0  # 0, here and below: worked out from the memory that this process may use
    model_memory_mb: int = 0
    result_memory_mb: int = 0
    waiting_passes: int = 1024
    upload_mb: int = 2
    training_parameters: int = 1_000_000
    training_memory_mb: int = 128
    training_seconds: int = 120
    training_runs: int = 1
    training_queue: int = 200
    training_round_seconds: int = 150
    training_cpu_share: float = 0.5
    abandoned_seconds: int = 120
    snapshot_memory_mb: int = 16  # for one run
    visitor_memory_mb: int = 320  # for all visitors' runs together
    kept_disk_mb: int = 1024  # for all visitors' models, on a public server
    kept_hours: int = 24  # after their owner's last visit
    fetch_gpt2: bool = True
    remote_chat: bool = False


ON_LOOPBACK = {
    "public": False,
    "upload_mb": 20,
    "training_parameters": 200_000_000,
    "training_seconds": 24 * 3600,
    "training_runs": 2,
    "training_round_seconds": 24 * 3600,
    "training_cpu_share": 1.0,
    "abandoned_seconds": 600,
    "snapshot_memory_mb": 512,
    "visitor_memory_mb": 8192,
    "fetch_gpt2": False,
    "remote_chat": True,
}
APP_MB = 450  # the libraries and the visitors' sessions
WORKING_MB = 500  # for passes that are under way, beyond what the budgets keep
MOST_RESULT_MB, MOST_UPLOAD_MB = 2560, 64
FEWEST_TOKENS, MOST_TOKENS = 256, 1024  # of a prompt


def read_limits(address: str | None, given: dict[str, str], memory: int) -> Limits:
    def convert(values: dict[str, object]) -> Limits:
        try:
            return msgspec.convert(values, Limits, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"A GLASSFORMER_ setting of this server is wrong: {error}.") from error

    public = convert({"public": not is_loopback(address), **given}).public
    limits = convert({**({} if public else ON_LOOPBACK), **given})
    for name, value in msgspec.structs.asdict(limits).items():
        if name in given and not isinstance(value, bool) and not value > 0:
            raise InputError(f"GLASSFORMER_{name.upper()} must be above zero, not {value}.")
    spare = max((limits.memory_mb or memory // MB) - APP_MB, 100)
    roomy = max(256, spare // 9) if public else spare // 4
    fitted = {"result_memory_mb": min(roomy, spare // 4, MOST_RESULT_MB)}
    fitted["visitor_memory_mb"] = min(limits.visitor_memory_mb, spare // 4)
    fitted["model_memory_mb"] = spare * 3 // 4
    fitted = {name: getattr(limits, name) if name in given else mb for name, mb in fitted.items()}
    budgeted = APP_MB + sum(fitted.values()) + WORKING_MB
    return msgspec.structs.replace(
        limits, **fitted, memory_mb=limits.memory_mb or min(memory // MB, budgeted)
    )


@cache
def _limits(forwarded: bool) -> Limits:
    found = {name: setting(f"GLASSFORMER_{name.upper()}") for name in Limits.__struct_fields__}
    given = {name: value for name, value in found.items() if value is not None}
    address = None if forwarded else st.get_option("server.address")
    return read_limits(address, given, total_memory())


def limits() -> Limits:
    """For the visitor being served: one who came through a proxy gets the public ones."""
    return _limits(is_forwarded())


def shared_limits() -> Limits:
    """For the budgets that all visitors share."""
    return _limits(False)


def largest_checkpoint() -> int:
    """The bytes of a model or an adapter that may be uploaded."""
    return min(MOST_UPLOAD_MB, 4 * limits().training_parameters // MB + 2) * MB


def prompt_tokens(model: Model) -> int:
    """The longest prompt whose trace leaves half of the memory for results to others."""
    roomy = shared_limits().result_memory_mb * MB // 2 // model.trace_size(1)
    return limits().prompt_tokens or min(max(roomy, FEWEST_TOKENS), MOST_TOKENS)
