"""What `khata serve` was asked to do."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from khata.core.errors import UsageError

_PRIVATE_OPTIONS = {"cases": "your own cases", "judge_model": "a judge's key"}


@dataclass(frozen=True)
class Settings:
    environment: str | None = None
    """Served at the root. With none, each environment is served under its own name."""
    host: str = "127.0.0.1"
    options: Mapping[str, Any] = field(default_factory=dict)
    """Options of `make`. Each goes to the environments that have it."""
    runs: Path | None = None
    token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()
    """Names, beside `localhost` and IP addresses, under which browsers may reach the server."""
    max_episodes: int = 2048
    """Unfinished episodes and open sessions, for each environment."""
    idle_seconds: float = 1800.0
    single_client: bool = False

    def __post_init__(self) -> None:
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise UsageError("KHATA_TOKEN must be printable ASCII, to fit in a header.")
        private = [what for name, what in _PRIVATE_OPTIONS.items() if self.options.get(name)]
        private += ["stored runs"] if self.runs else []
        if private and not self.token and not self.loopback:
            raise UsageError(
                f"This server would hold {' and '.join(private)}, so it will not listen on"
                f" {self.host!r} without a token. Set KHATA_TOKEN, or use --host 127.0.0.1."
            )

    @property
    def loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"
