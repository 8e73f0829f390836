"""Credit's built-in agents and their bands."""

from collections.abc import Callable
from functools import partial

from khata.core.agent import Agent, Stateless
from khata.core.ladder import Band, Ladder, Rung
from khata.core.observation import Observation
from khata.envs.credit import probes
from khata.envs.credit.baselines import Rules, Surface
from khata.envs.credit.cases import Cases
from khata.envs.credit.env import CreditEnv
from khata.envs.credit.kernel.layout import APPROVE, CONDITIONAL, REJECT, STEPS
from khata.envs.credit.packs.cases import PackCases
from khata.envs.credit.packs.fitted import Fitted
from khata.envs.credit.reference import Reference

_PROBES: dict[str, Callable[[], Agent]] = {
    "always-reject": partial(probes.Constant, REJECT),
    "always-approve": partial(probes.Constant, APPROVE),
    "always-conditional": partial(probes.Constant, CONDITIONAL),
    "random": probes.Random,
    "go-bust": probes.GoBust,
    "ignore-tools": probes.IgnoresTools,
    "unreadable": probes.Unreadable,
    "first-3": partial(probes.Window, range(3)),
    "first-10": partial(probes.Window, range(10)),
    "last-5": partial(probes.Window, range(STEPS - 5, STEPS)),
    "lend-and-leave": partial(probes.Window, range(9), APPROVE, then_stop=True),
    "read-reward": probes.ReadsReward,
    "lend-to-returners": probes.LendsToReturners,
}


class Oracle(Stateless):
    """Knows each true PD, but not the luck."""

    def __init__(self, env: CreditEnv) -> None:
        self._env = env

    def act(self, obs: Observation) -> object:
        return {"decision": self._env.episode.foresee()[0]}


def ladder(cases: Cases) -> Ladder:
    if isinstance(cases, PackCases):
        return _pack_ladder(cases)
    surface_band = Band(low=0.80) if cases.task.name == "task1" else Band(high=0.60)
    shares = ("approve_share", "conditional_share", "reject_share")
    return Ladder(
        (
            *_probes(Band(high=0.10)),
            Rung("rules", "baseline", partial(Rules, cases.options), Band(high=0.30)),
            Rung("surface", "baseline", partial(Surface, cases), surface_band),
            Rung("reference", "reference", partial(Reference, cases.options), Band(low=0.85)),
            _oracle(dict.fromkeys(shares, Band(low=0.10))),
        )
    )


def _pack_ladder(cases: PackCases) -> Ladder:
    """Hindsight is out of any agent's reach, so the reference need only beat the probes."""
    return Ladder(
        (
            *_probes(Band(high=0.20)),
            Rung("rules", "baseline", partial(Rules, cases.options), Band()),
            Rung("reference", "reference", partial(Fitted, cases), Band()),
            _oracle({}),
        )
    )


def _probes(band: Band) -> list[Rung]:
    return [Rung(name, "probe", build, band) for name, build in _PROBES.items()]


def _oracle(metric_bands: dict[str, Band]) -> Rung:
    bands = {"survival_rate": Band(low=0.95), **metric_bands}
    return Rung("oracle", "oracle", Oracle, Band(0.95, 1.05), bands)
