"""From `khata eval`'s arguments to its models."""

import contextlib
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

from khata.agents.endpoints import checked_url, endpoint_from_environment, key_variable, read_key
from khata.agents.model import ModelSettings
from khata.core.errors import KhataError, MissingExtraError, UsageError
from khata.evaluation.plan import Price


def model_settings(
    names: list[str], urls: list[str], variables: list[str], from_environment: bool, **settings: Any
) -> list[ModelSettings]:
    """`urls` has one server for all the models or one for each, and `variables` their keys."""
    if from_environment:
        name, url = endpoint_from_environment(next(iter(names), None), next(iter(urls), None))
        names, urls = [name, *names[1:]], [url, *urls[1:]]
    if urls and not names:
        raise UsageError("--base-url needs --model.")
    if variables and not urls:
        raise UsageError("--api-key-var needs --base-url.")
    if len(urls) > 1 and len(urls) != len(names):
        raise UsageError("Give one --base-url, or one for each --model in the same order.")
    urls = [checked_url(url).removesuffix("/chat/completions") for url in urls]
    servers: list[dict[str, Any]] = [
        {"base_url": url, "key_variable": name, "api_key": name and SecretStr(read_key(name))}
        for url, name in zip(urls, _key_variables(urls, variables), strict=True)
    ]
    if len(servers) < 2:
        servers = (servers or [{}]) * len(names)
    return [
        ModelSettings(name=name, **server, **settings)
        for name, server in zip(names, servers, strict=True)
    ]


def require_extras(models: Sequence[ModelSettings], on_ray: bool) -> None:
    """Checked before the run starts. Torch is not imported, since only workers may need it."""
    local = [model.name for model in models if not model.base_url]
    if on_ray:
        import khata.evaluation.cluster  # noqa: F401
    elif local and not (find_spec("torch") and find_spec("transformers")):
        missing = MissingExtraError("local")
        raise KhataError(f"With no --base-url, {local[0]} is loaded on this machine. {missing}")


def _key_variables(urls: list[str], given: list[str]) -> Sequence[str | None]:
    """One provider's key never goes to another unless the command says so."""
    if given:
        if len(given) != len(urls):
            raise UsageError("Give one --api-key-var for each --base-url, in the same order.")
        return [None if name == "none" else name for name in given]
    found = [key_variable(url) for url in urls]
    for variable in filter(None, found):
        hosts = {urlsplit(u).netloc for u, own in zip(urls, found, strict=True) if own == variable}
        if len(hosts) > 1:
            raise UsageError(
                f"{variable} would go to {' and '.join(sorted(hosts))}. After each --base-url, name"
                " the variable that holds its key with --api-key-var NAME, or say none."
            )
    return found


def read_price(text: str) -> Price:
    parts = text.split(",")
    with contextlib.suppress(ValueError):
        return Price.model_validate(
            dict(zip([*Price.model_fields][: len(parts)], parts, strict=True))
        )
    raise UsageError(
        "--price takes IN,OUT or IN,OUT,CACHED: plain numbers for a million tokens, such as 2.5,10."
    )
