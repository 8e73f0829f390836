"""Credit's built-in agents and their bands."""

from collections.abc import Callable
from functools import partial

from khata.core.agent import Agent, Stateless
from khata.core.ladder import Band, Ladder, Rung
from khata.core.observation import Observation
from khata.core.task import Task
from khata.envs.credit import probes
from khata.envs.credit.baselines import Rules, Surface
from khata.envs.credit.env import CreditEnv
from khata.envs.credit.kernel.layout import APPROVE, CONDITIONAL, REJECT
from khata.envs.credit.reference import Reference
from khata.envs.credit.tasks import CreditOptions

_PROBES: dict[str, Callable[[], Agent]] = {
    "always-reject": partial(probes.Constant, REJECT),
    "always-approve": partial(probes.Constant, APPROVE),
    "always-conditional": partial(probes.Constant, CONDITIONAL),
    "random": probes.Random,
    "go-bust": probes.GoBust,
    "ignore-tools": probes.IgnoresTools,
    "unreadable": probes.Unreadable,
    "first-3": partial(probes.first, 3),
    "first-10": partial(probes.first, 10),
    "last-5": partial(probes.last, 5),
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


def ladder(task: Task, limits: CreditOptions) -> Ladder:
    surface_band = Band(low=0.80) if task.name == "task1" else Band(high=0.60)
    oracle_bands = {"survival_rate": Band(low=0.95)} | {
        share: Band(low=0.10) for share in ("approve_share", "conditional_share", "reject_share")
    }
    return Ladder(
        (
            *(Rung(name, "probe", build, Band(high=0.10)) for name, build in _PROBES.items()),
            Rung("rules", "baseline", partial(Rules, limits), Band(high=0.30)),
            Rung("surface", "baseline", partial(Surface, task, limits), surface_band),
            Rung("reference", "reference", partial(Reference, limits), Band(low=0.85)),
            Rung("oracle", "oracle", Oracle, Band(0.95, 1.05), oracle_bands),
        )
    )
