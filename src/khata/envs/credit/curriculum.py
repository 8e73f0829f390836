"""What credit gives to training: truth columns, a mix of states, and one decision's rewards."""

import random
from collections.abc import Mapping
from typing import Any, cast

from khata.core.curriculum import Curriculum, VectorForm
from khata.core.env import Env
from khata.core.observation import Observation
from khata.envs.credit import figures as f
from khata.envs.credit import names
from khata.envs.credit.episode import Episode
from khata.envs.credit.kernel import layout as k
from khata.envs.credit.kernel import single
from khata.envs.credit.tasks import Difficulty
from khata.envs.credit.text import figure_text

_BREACH_SHARE, _RED_SHARE = 0.47, 0.34
"""A RED alert is itself a breach. Over all five tasks, 27% of the rows have one."""
_QUOTED = {
    f.DSCR: "DSCR",
    f.GEARING: "debt/equity",
    f.CURRENT_RATIO: "current ratio",
    f.OVERDRAFT: "overdraft",
}
_GRADED = (k.CORRECTNESS, k.HARD_RULES, k.FORMAT, k.PORTFOLIO)


class CreditCurriculum(Curriculum):
    reward_parts = tuple(k.COMPONENTS[part] for part in _GRADED)
    credit_by_forking = True
    vector_form = VectorForm("khata.adapters.gym:Credit-v0", (*range(25), *range(40, 45)))

    def __init__(self, difficulty: Difficulty | None) -> None:
        """A pack has none. It may hold no breach, so its states are taken as they come."""
        self._difficulty = difficulty

    def is_prompt(self, before: Observation, after: Observation) -> bool:
        # Which records the teacher went on to read would hint at what it found.
        return before.fresh

    def truth_columns(self, env: Env[Any]) -> dict[str, Any]:
        episode = cast(Episode, env.episode)
        scene, (_, pd) = episode.scene, episode.foresee()
        entry = episode.entries[scene.step]
        # Text, not lists: a file that opens with empty lists leaves their type unknown.
        return {
            "pd": round(pd, 3),
            "best_action": names.DECISIONS[entry["best"]],
            "hard_rules": ", ".join(names.named(int(entry["breaches"]), names.HARD_RULES)),
            "alerts": ", ".join(" ".join(names.ALERTS[i]) for i in names.set_bits(scene.alerts)),
            "sector": episode.own_summary.get("sector", names.SECTORS[scene.sector]) or "",
            "crar_pct": scene.crar_pct,
            "npa_pct": scene.npa_pct,
        }

    def mix(self) -> Mapping[str, float]:
        if self._difficulty is None:
            return super().mix()
        red = _RED_SHARE if self._difficulty.red_share else 0.0
        return {"red": red, "breach": _BREACH_SHARE - red, "clean": 1 - _BREACH_SHARE}

    def kind(self, truth_columns: Mapping[str, Any]) -> str:
        if self._difficulty is None:
            return super().kind(truth_columns)
        if "RED" in truth_columns["alerts"]:
            return "red"
        return "breach" if truth_columns["hard_rules"] else "clean"

    def label(self, truth_columns: Mapping[str, Any]) -> str:
        return str(truth_columns["best_action"])

    def blind_action(self, env: Env[Any], obs: Observation, chance: random.Random) -> object:
        """Quotes four figures, then decides at random. A tiny model learns far sooner from
        figures that stand just before its decision."""
        figures = obs.to_dict()["application_summary"]["figures"]
        values = {index: figures.get(f.FIGURES[index].name) for index in _QUOTED}
        quotes = (
            f"{_QUOTED[index]} {'missing' if value is None else figure_text(index, value)}"
            for index, value in values.items()
        )
        arguments = {"reasoning": ", ".join(quotes), "action": chance.choice(names.DECISIONS)}
        return {"tool_name": "submit_decision", "arguments": arguments}

    def grade(self, env: Env[Any], reply: str) -> tuple[float, ...] | None:
        twin = env.fork()
        episode = cast(Episode, twin.episode)
        step, entries = episode.scene.step, episode.entries
        # Play pays for a rejection some steps late. Forget what earlier ones are owed, and count
        # what this one is.
        entries["held_correctness"] = entries["held_hard_rules"] = 0.0
        obs = twin.step(reply)
        if episode.scene.step == step:
            if not obs.error:
                return None
            episode.move(single.DECIDE, k.REJECT, k.UNREADABLE)  # where repeating it would end
        parts = list(episode.scene.parts)
        parts[k.CORRECTNESS] += float(entries["held_correctness"].sum())
        parts[k.HARD_RULES] += float(entries["held_hard_rules"].sum())
        return tuple(parts[part] for part in _GRADED)

    def finish(self, env: Env[Any], obs: Observation) -> float:
        reference, total = self.teacher(env), 0.0
        while not obs.done:
            obs = env.step(reference.act(obs))
            total += obs.reward
        return total
