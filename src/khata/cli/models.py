"""From `khata eval`'s arguments to its models."""

from typing import Any

from pydantic import SecretStr

from khata.agents.endpoints import api_key, checked_url, endpoint_from_environment
from khata.agents.model import ModelSettings
from khata.core.errors import UsageError
from khata.evaluation.plan import Price


def model_settings(
    names: list[str], base_url: str | None, from_environment: bool, **settings: Any
) -> list[ModelSettings]:
    if from_environment:
        first, base_url = endpoint_from_environment(names[0] if names else None, base_url)
        names = [first, *names[1:]]
    if base_url is not None:
        if not names:
            raise UsageError("--base-url needs --model.")
        base_url = checked_url(base_url)
        key = api_key(base_url)
        settings |= {"base_url": base_url, "api_key": key and SecretStr(key)}
    return [ModelSettings(name=name, **settings) for name in names]


def read_price(text: str) -> Price:
    parts = text.split(",")
    if len(parts) not in (2, 3):
        raise UsageError("--price takes IN,OUT or IN,OUT,CACHED, such as 2.5,10.")
    return Price.model_validate(dict(zip(Price.model_fields, parts, strict=False)))
