"""A pack's loans as applications. What the lender did not record is not shown."""

import functools
from typing import Any

import numpy as np

from khata.core.packs import Pack
from khata.core.task import Task
from khata.envs.credit import figures as f
from khata.envs.credit import names, prompts
from khata.envs.credit.cases import Cases
from khata.envs.credit.episode import Episode
from khata.envs.credit.kernel.layout import FIRM, STEPS, Record, Records
from khata.envs.credit.kernel.payoffs import AVERAGE_LOAN
from khata.envs.credit.packs.fields import FIELDS, FIGURE_FIELDS, ON_FILE
from khata.envs.credit.reports import Report
from khata.envs.credit.tasks import CreditOptions


class PackCases(Cases):
    def __init__(self, task: Task, options: CreditOptions, pack: Pack) -> None:
        super().__init__(task, options)
        self._pack = pack
        self.known = [name for name in FIELDS if name in pack.info["fields"]]
        self._pools: dict[str, tuple[Records, Records]] = {}

    @functools.cached_property
    def instructions(self) -> str:
        has_records = any(FIELDS[name].shown_by != ON_FILE for name in self.known)
        return prompts.pack_instructions(self.options, has_records)

    def loans(self, split: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A split's row numbers, outcomes and `known` fields, with NaN for a blank."""
        query = f"SELECT rowid, defaulted, {', '.join(self.known)} FROM loans WHERE split = ?"
        rows = np.array(self._pack.query(query, [split]), float)
        return rows[:, 0].astype(int), rows[:, 1].astype(bool), rows[:, 2:]

    def pools(self, split: str) -> tuple[Records, Records]:
        if split not in self._pools:
            rows, defaulted, values = self.loans(split)
            firms = np.zeros(len(rows), FIRM)
            # The oracle is hindsight. Every loan weighs the same, since the book is simulated.
            firms["row"], firms["pd"], firms["luck"] = rows, defaulted, 0.5
            firms["amount"], firms["declared"] = AVERAGE_LOAN, np.nan
            for index, name in enumerate(FIGURE_FIELDS):
                if name in self.known:
                    firms["declared"][:, index] = values[:, self.known.index(name)]
            firms["verified"] = firms["declared"]
            firms["missing"] = np.isnan(firms["declared"]) @ (1 << np.arange(f.FIGURE_COUNT))
            self._pools[split] = firms[~defaulted], firms[defaulted]
        return self._pools[split]

    def _loan(self, firm: Record) -> dict[str, Any]:
        columns = ["firm", "sector", *self.known]
        query = f"SELECT {', '.join(columns)} FROM loans WHERE rowid = ?"
        (row,) = self._pack.query(query, [int(firm["row"])])
        return dict(zip(columns, row, strict=True))

    def _listed(self, loan: dict[str, Any], shown_by: int) -> str:
        return ", ".join(
            f"{FIELDS[name].label} {_written(name, loan[name])}"
            for name in self.known
            if FIELDS[name].shown_by == shown_by
        )

    def application(self, episode: Episode) -> str:
        scene, loan = episode.scene, self._loan(episode.firm)
        sector = f"Sector: {loan['sector']}\n" if loan["sector"] else ""
        return (
            f"Application {scene.step + 1} of {STEPS} ({names.company_id(scene.tag)})\n{sector}"
            f"File: {self._listed(loan, ON_FILE) or 'empty'}\n"
            f"Our NPA {scene.npa_pct:.1f}%, CRAR {scene.crar_pct:.1f}%, free funds {scene.free:.1f}"
        )

    def own_summary(self, episode: Episode) -> dict[str, Any]:
        loan, tag = self._loan(episode.firm), episode.scene.tag
        revenue = loan.get("revenue")
        return {
            "company_name": f"Firm {names.company_id(tag)}",
            "sector": loan["sector"],
            "trade": None,
            "size": None if revenue is None else names.size_of(revenue),
            "recorded_amount": loan.get("amount"),
            **{name: loan.get(name) for name in ("revenue", "ebitda", "debt", "net_worth")},
        }

    def own_truth(self, firm: Record) -> dict[str, Any]:
        loan, tag = self._loan(firm), int(firm["tag"])
        return {
            "company_name": loan["firm"] or f"Firm {names.company_id(tag)}",
            "sector": loan["sector"] or "",
        }

    def financials(self, episode: Episode) -> Report:
        return self._records(episode, f.FINANCIALS)

    def compliance(self, episode: Episode) -> Report:
        return self._records(episode, f.COMPLIANCE)

    def market(self, episode: Episode, sector: str) -> tuple[int, Report]:
        return episode.scene.sector, self._records(episode, f.MARKET)

    def _records(self, episode: Episode, source: int) -> Report:
        loan = self._loan(episode.firm)
        data = {name: loan[name] for name in self.known if FIELDS[name].shown_by == source}
        listed = self._listed(loan, source)
        nothing = "The lender's data holds no such records."
        return Report(data, f"Records: {listed}. Nothing else was recorded." if data else nothing)


def _written(name: str, value: float | None) -> str:
    if value is None:
        return "missing"
    field = FIELDS[name]
    digits = f"{value:.{field.decimals}f}"
    if field.kind == "money":
        return digits.rstrip("0").rstrip(".")
    return digits + "%" * (field.kind == "percent")
