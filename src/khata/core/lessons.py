"""What an environment has to say about the mistakes of a finished episode."""

from typing import Literal, NamedTuple

Severity = Literal["critical", "high", "medium"]


class Lesson(NamedTuple):
    trigger: str
    """The kind of mistake, in a few fixed words. Reports count mistakes by it."""
    severity: Severity
    text: str
    """General advice for later episodes. It names no firm, seed or answer."""
