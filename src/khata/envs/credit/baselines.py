"""Agents that do part of the job: the hard rules alone, and the file without its records."""

import functools
from typing import Any

import numpy as np

from khata.core.agent import Stateless
from khata.core.observation import Observation
from khata.core.seeds import case_id
from khata.envs.credit.cases import Cases
from khata.envs.credit.kernel import single
from khata.envs.credit.kernel.layout import APPROVE, BARE, REJECT, STEPS
from khata.envs.credit.kernel.payoffs import best_decision
from khata.envs.credit.reference import broken_rule
from khata.envs.credit.tasks import CreditOptions

SURFACE_FILES = 50_000


class Rules(Stateless):
    """Follows the hard rules and approves the rest."""

    def __init__(self, limits: CreditOptions) -> None:
        self._limits = limits

    def act(self, obs: Observation) -> object:
        view = obs.to_dict()
        if broken_rule(view["application_summary"]["figures"], view["alerts"], self._limits):
            return {"decision": REJECT}
        return {"decision": self._decide(view)}

    def _decide(self, view: dict[str, Any]) -> int:
        return APPROVE


class Surface(Rules):
    """Gradient boosting that predicts the PD from the file and its alerts, with no tools."""

    def __init__(self, cases: Cases) -> None:
        super().__init__(cases.options)
        self._model = _fitted(cases)

    def _decide(self, view: dict[str, Any]) -> int:
        if view["application_summary"]["amount"] >= (
            self._limits.borrower_limit * view["book"]["capital"]
        ):
            return REJECT
        features = np.array([view["application_features"] + view["alert_state"]], np.float32)
        return best_decision(self._model.predict(features)[0])


@functools.lru_cache(maxsize=16)
def _fitted(cases: Cases) -> Any:
    from sklearn.ensemble import GradientBoostingRegressor  # takes a second to import

    files, pds = [], []
    for seed in range(SURFACE_FILES // STEPS):
        episode = cases.deal("train", case_id(cases.task, "train", seed).key)
        while not episode.scene.ending:
            files.append(episode.scene.numbers[:25] + episode.scene.numbers[40:45])
            pds.append(episode.foresee()[1])
            episode.move(single.DECIDE, REJECT, BARE)
    # Unlike the histogram variant, this one predicts a single row quickly.
    model = GradientBoostingRegressor(
        n_estimators=80, max_depth=4, subsample=0.15, max_features=8, random_state=0
    )
    return model.fit(np.array(files, np.float32), pds)
