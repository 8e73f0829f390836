"""The reference for a pack: a model fitted on its train split."""

import functools
from typing import Any

import numpy as np

from khata.core.observation import Observation
from khata.envs.credit import figures as f
from khata.envs.credit.kernel import payoffs
from khata.envs.credit.kernel.layout import STEPS
from khata.envs.credit.packs.cases import PackCases
from khata.envs.credit.packs.fields import FIELDS, FIGURE_FIELDS
from khata.envs.credit.reference import COMPLIANCE, FINANCIALS, broken_rule, decide

_TOOLS = {f.FINANCIALS: FINANCIALS, f.COMPLIANCE: COMPLIANCE}
_BLANK = -1e13  # under every real value, so that a tree can part the blanks off
_MOST_ROWS = 10_000  # of each outcome
_FEWEST_FOLDS = 3
_DEFAULTS_TO_RUIN, _SHUTDOWN = 3, 50


class Fitted:
    """Reads the records that the pack has, and approves what its model finds safe enough."""

    def __init__(self, cases: PackCases) -> None:
        self._cases = cases
        self._model, self._highest_risk = _fit(cases)
        sources = {FIELDS[name].shown_by for name in cases.known}
        self._tools = [tool for source, tool in _TOOLS.items() if source in sources]
        self._records: dict[str, Any] = {}

    def reset(self, instructions: str, tools: list[dict[str, Any]]) -> None:
        self._records = {}

    def act(self, obs: Observation) -> object:
        view = obs.to_dict()
        self._records = {} if obs.fresh else self._records | (view["tool_result"] or {})
        file = view["application_summary"]
        if rule := broken_rule(file["figures"], [], self._cases.options):
            return decide("REJECT", f"{rule}, and a hard rule forbids lending against that.")
        if view["tool_call_count"] < len(self._tools):
            return {"tool_name": self._tools[view["tool_call_count"]], "arguments": {}}
        seen = {**file, "amount": file["recorded_amount"], **self._records}
        seen |= zip(FIGURE_FIELDS, file["figures"].values(), strict=True)
        row = [_BLANK if seen.get(name) is None else seen[name] for name in self._cases.known]
        if self._model.predict_proba(np.array([row], np.float32))[0, 1] <= self._highest_risk:
            return decide("APPROVE", "Firms with figures like these have nearly always repaid.")
        return decide("REJECT", "Firms with figures like these defaulted too often in the past.")


@functools.lru_cache(maxsize=8)
def _fit(cases: PackCases) -> tuple[Any, float]:
    """The model, and the highest predicted risk at which to lend."""
    from scipy.stats import poisson
    from sklearn.ensemble import GradientBoostingClassifier  # takes a second to import
    from sklearn.model_selection import cross_val_predict

    _, bad, values = cases.loans("train")
    rows = np.concatenate([np.flatnonzero(side)[:_MOST_ROWS] for side in (bad, ~bad)])
    bad, values = bad[rows], np.nan_to_num(values[rows], nan=_BLANK)
    weights = 0.5 / np.where(bad, bad.sum(), (~bad).sum())  # as episodes deal them: half and half
    model = GradientBoostingClassifier(
        n_estimators=120, learning_rate=0.03, max_depth=2, subsample=0.6, random_state=0
    )
    folds = min(5, bad.sum(), (~bad).sum())
    if folds < _FEWEST_FOLDS:
        return model.fit(values, bad, weights), 0.0  # too few loans to trust any prediction

    # Lend down the ranking of held-out risks for as long as interest outweighs the risk of ruin.
    held_out = {"cv": folds, "method": "predict_proba", "params": {"sample_weight": weights}}
    risks = cross_val_predict(model, values, bad, **held_out)[:, 1]
    order = np.argsort(risks, kind="stable")
    defaults, repaid = (STEPS * np.cumsum((weights * side)[order]) for side in (bad, ~bad))
    interest = payoffs.REPAYMENT_REWARD * repaid
    losses = payoffs.DEFAULT_PENALTY * (1 - payoffs.TYPICAL_RECOVERY) * defaults
    ruin = poisson.sf(_DEFAULTS_TO_RUIN - 1, defaults) * (_SHUTDOWN + interest / 2)
    return model.fit(values, bad, weights), float(risks[order][np.argmax(interest - losses - ruin)])
