"""Where applications come from and how they read. These are generated; a pack has its own."""

import functools
import re
from statistics import fmean
from typing import Any

import numpy as np

from khata.core.errors import ActionError, UsageError
from khata.core.packs import open_pack
from khata.core.seeds import case_id
from khata.core.task import Task
from khata.core.validation import clip
from khata.envs.credit import names, prompts, reports, text
from khata.envs.credit.episode import Episode
from khata.envs.credit.kernel import single
from khata.envs.credit.kernel.layout import FIRM, STEPS, Record, Records
from khata.envs.credit.reports import Report
from khata.envs.credit.tasks import CreditOptions, rules_for

GAP_SEEDS = range(2000)
"""The dev seeds over which the oracle's mean lead is measured."""

_NO_FIRMS = np.zeros(0, FIRM)
_SECTOR_KEYS = {re.sub(r"\W|_", "", name).lower(): i for i, name in enumerate(names.SECTORS)}


class Cases:
    """Holds nothing of any one episode, so all environments of a task and options share one."""

    def __init__(self, task: Task, options: CreditOptions) -> None:
        self.task, self.options = task, options
        self.rules = rules_for(task.name, options)

    def __reduce__(self) -> tuple[Any, ...]:
        return cases_for, (self.task, self.options)

    @functools.cached_property
    def instructions(self) -> str:
        return prompts.instructions(self.options)

    def pools(self, split: str) -> tuple[Records, Records]:
        """The firms that repaid and that defaulted, to deal from. With none, they are generated."""
        return _NO_FIRMS, _NO_FIRMS

    def deal(self, split: str, key: int) -> Episode:
        firms = np.zeros(STEPS, FIRM)
        single.deal(self.rules, *self.pools(split), firms, key)
        return Episode(self.rules, firms, key)

    @functools.cached_property
    def gap(self) -> float:
        """The oracle's mean lead over rejecting everyone, which is one unit of score."""
        dealt = (self.deal("dev", case_id(self.task, "dev", seed).key) for seed in GAP_SEEDS)
        gap = fmean(e.return_of(single.PLAY_ORACLE) - e.return_of(single.PLAY_IDLE) for e in dealt)
        if gap < 1:
            raise UsageError(
                f"Under these limits even the oracle gains nothing by lending in {self.task.id},"
                " so no score can be given. Loosen the hard rules or the audit limits."
            )
        return gap

    def application(self, episode: Episode) -> str:
        return text.application(episode.scene, self.options.brief)

    def own_summary(self, episode: Episode) -> dict[str, Any]:
        """Fields of `application_summary` that the kernel's scene does not hold."""
        return {}

    def own_truth(self, firm: Record) -> dict[str, Any]:
        """The same, for one application in `truth()`."""
        return {}

    def financials(self, episode: Episode) -> Report:
        return reports.financials(episode.firm, self.options.brief)

    def compliance(self, episode: Episode) -> Report:
        return reports.compliance(episode.firm, episode.scene.attempt, self.options.brief)

    def market(self, episode: Episode, sector: str) -> tuple[int, Report]:
        """The sector's index, and its records."""
        # The file writes "Pharma, generics", and models copy it whole.
        index = _SECTOR_KEYS.get(re.sub(r"\W|_", "", sector[:60].partition(",")[0]).lower())
        if index is None:
            raise ActionError(f"Unknown sector '{clip(sector)}'. Use {', '.join(names.SECTORS)}.")
        return index, reports.market(index, single.market(episode.books, index), self.options.brief)


@functools.lru_cache(maxsize=64)
def cases_for(task: Task, options: CreditOptions) -> Cases:
    if not options.cases:
        return Cases(task, options)
    from khata.envs.credit.packs.cases import PackCases  # it imports this module

    return PackCases(task, options, open_pack(options.cases))
