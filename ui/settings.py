"""What the operator may set, through secrets or the environment, and the defaults."""

import ipaddress
import os
from functools import cache

import msgspec
import streamlit as st

from engine import InputError
from engine.memory import total_memory

MB = 2**20


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """Each field is set as GLASSFORMER_<NAME>. These are a public server's defaults."""

    public: bool = True
    prompt_tokens: int = 256
    tokenizer_characters: int = 20_000
    chat_tokens: int = 1024
    model_memory_mb: int = 0  # 0: worked out from the memory that this process may use
    result_memory_mb: int = 256
    waiting_passes: int = 64
    upload_mb: int = 2
    training_parameters: int = 1_000_000
    training_memory_mb: int = 128
    training_seconds: int = 120
    training_runs: int = 1
    training_queue: int = 8
    training_cpu_share: float = 0.5
    abandoned_seconds: int = 120
    snapshot_memory_mb: int = 16  # for one run
    visitor_memory_mb: int = 128  # for all visitors' runs together
    fetch_gpt2: bool = True
    remote_chat: bool = False


ON_LOOPBACK = {
    "public": False,
    "result_memory_mb": 768,
    "upload_mb": 20,
    "training_parameters": 200_000_000,
    "training_seconds": 24 * 3600,
    "training_runs": 2,
    "training_cpu_share": 1.0,
    "abandoned_seconds": 600,
    "snapshot_memory_mb": 512,
    "visitor_memory_mb": 8192,
    "fetch_gpt2": False,
    "remote_chat": True,
}
APP_MB = 450  # the libraries and the visitors' sessions


def setting(name: str) -> str | None:
    if st.secrets.load_if_toml_exists() and name in st.secrets:
        return str(st.secrets[name])
    return os.environ.get(name)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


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
    spare = max(memory // MB - APP_MB, 100)
    fitted = {"result_memory_mb": min(limits.result_memory_mb, spare // 4)}
    fitted["visitor_memory_mb"] = min(limits.visitor_memory_mb, spare // 4)
    fitted["model_memory_mb"] = spare * 6 // 10
    return msgspec.structs.replace(limits, **{k: v for k, v in fitted.items() if k not in given})


@cache
def limits() -> Limits:
    found = {name: setting(f"GLASSFORMER_{name.upper()}") for name in Limits.__struct_fields__}
    given = {name: value for name, value in found.items() if value is not None}
    return read_limits(st.get_option("server.address"), given, total_memory())
