"""The keyword arguments of `make`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, HttpUrl, model_validator

from khata.core.env import PackOptions
from khata.envs.dispute.judge import KEY_VARIABLE


def _server_address(text: str) -> str:
    url = HttpUrl(text)
    if url.username or url.password or url.query:
        raise ValueError(f"options are stored with a run, so give a key in {KEY_VARIABLE}")
    return text


class DisputeOptions(PackOptions):
    judge_model: str | None = Field(None, min_length=1)
    judge_base_url: Annotated[str, AfterValidator(_server_address)] | None = None
    judge_timeout: float = Field(120, gt=0)
    bank_rates: Path | None = None

    @model_validator(mode="after")
    def _judge_is_whole(self) -> Self:
        if (self.judge_model is None) != (self.judge_base_url is None):
            raise ValueError("a judge needs both judge_model and judge_base_url")
        return self
