"""All that changes during play. Each field is immutable, so a shallow copy is a fork."""

from dataclasses import dataclass
from typing import Any, Self

from khata.envs.investigation.case import Case
from khata.envs.investigation.grader import Grade, Report


@dataclass
class Episode:
    case: Case
    log: tuple[tuple[str, str | None], ...] = ()
    """For each step, its action and the account that it was about."""
    retrieved: tuple[str, ...] = ()
    """The transactions, devices and addresses that the agent has been shown."""
    looked_at: tuple[str, ...] = ()
    flagged: tuple[str, ...] = ()
    paid: float = 0.0
    report: Report | None = None
    grade: Grade | None = None

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def actions(self) -> list[dict[str, Any]]:
        return [{"action_type": name, "account_id": account} for name, account in self.log]
