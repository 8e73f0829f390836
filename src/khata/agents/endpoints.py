"""Which server a model is on, which key may go there, and keeping keys out of all else."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from khata.core.errors import UsageError

HUGGING_FACE_ROUTER = "https://router.huggingface.co/v1"
OPENAI_DOMAINS = ("openai.com", "openai.azure.com")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SHORTEST_SECRET = 8  # anything shorter is a stand-in such as "EMPTY", and a common word


class Endpoint(NamedTuple):
    model: str
    base_url: str


def endpoint_from_environment(
    model: str | None, base_url: str | None, environ: Mapping[str, str] = os.environ
) -> Endpoint:
    """The endpoint of `--agent llm`. What the command line gives comes first."""
    model = model or environ.get("MODEL_NAME")
    if not model:
        raise UsageError("--agent llm needs a model. Set MODEL_NAME or pass --model.")
    return Endpoint(model, base_url or environ.get("API_BASE_URL") or HUGGING_FACE_ROUTER)


def checked_url(url: str) -> str:
    """`url` without its last slash. It is stored and printed, so it must hold no secret."""
    try:
        parts = urlsplit(url.strip())
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise UsageError("A server's URL must look like http://HOST:PORT/PATH.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(
            "A server's URL must hold no password or query. Put the key in an environment"
            " variable, such as KHATA_API_KEY for a model."
        )
    return parts.geturl().rstrip("/")


def is_host(url: str, *domains: str) -> bool:
    return f".{urlsplit(url).hostname}".endswith(tuple(f".{domain}" for domain in domains))


def key_variable(base_url: str, environ: Mapping[str, str] = os.environ) -> str | None:
    """The variable that holds the key for `base_url`. A provider's own goes to no other."""

    def is_set_as(name: str) -> bool:
        return base_url == environ.get(name, "").strip().rstrip("/")

    names = ["KHATA_API_KEY"]
    if is_host(base_url, "huggingface.co", "huggingface.cloud"):
        names += ["HF_TOKEN"] if base_url.startswith("https:") else []
    elif is_set_as("API_BASE_URL"):
        names += ["HF_TOKEN", "OPENAI_API_KEY"]
    elif is_set_as("OPENAI_BASE_URL") or is_host(base_url, *OPENAI_DOMAINS, *_THIS_MACHINE):
        names += ["OPENAI_API_KEY"]
    return next((name for name in names if environ.get(name, "").strip()), None)


def read_key(variable: str, environ: Mapping[str, str] = os.environ) -> str:
    key = environ.get(variable, "").strip()
    if not key:  # the name is not shown, since it may be the key itself
        raise UsageError(
            "--api-key-var takes the name of an environment variable that holds a key,"
            " and that one is not set."
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a character that no key has.")
    return key


def hide(text: str, secret: str) -> str:
    return text.replace(secret, "[hidden]") if len(secret) >= _SHORTEST_SECRET else text


def redact(text: str) -> str:
    """`text` without the value of any environment variable that is named like a secret."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            text = hide(text, value.strip())
    return text
