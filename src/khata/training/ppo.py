"""PPO on an environment's vector form, through Stable-Baselines3."""

import json
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from khata.core.curriculum import VectorForm
from khata.core.env import Env
from khata.core.errors import UsageError
from khata.evaluation.environments import chosen_options
from khata.evaluation.statistics import estimate
from khata.training.folder import Log, StageFolder, whole_folder
from khata.training.recipe import Ppo, Recipe
from khata.training.stopping import held_interrupt

POLICY = "policy.zip"
SCORED_SEEDS = 200
_SCORES_PER_STEP = 32
"""A score takes a second play of its episode, so the log has a sample."""
_WIDENING = 4.0
"""Observations lie in 0 to 1, and most vary by about a quarter."""


class PpoLearner:
    def __init__(self, recipe: Recipe, say: Callable[[str], None]) -> None:
        self._recipe, self._say = recipe, say

    def train(
        self,
        folder: StageFolder,
        envs: Sequence[Env[Any]],
        earlier: Path | None,
        on_step: Callable[[Log], None],
    ) -> None:
        """Go on from the result of the stage before, and write this stage's."""
        recipe, stage = self._recipe, folder.stage
        assert isinstance(stage, Ppo)
        if len(envs) > 1:
            raise UsageError(f"A ppo stage takes one task, and {stage.tasks[0]} has several.")
        torch.set_num_threads(1)  # the network is too small to gain from more
        (env,) = envs
        saved = {int(path.name.split("-")[1]): path for path in folder.path.glob("checkpoint-*")}
        done = max(saved, default=0)
        games = _Games(_vector(env, stage.envs, "train", recipe.tools), stage.reward_clip)
        hidden = _form(env).case_numbers if recipe.blind else ()
        rate = stage.learning_rate
        last_rate = rate if stage.schedule == "constant" else rate / stage.steps
        model = PPO(
            ActorCriticPolicy,
            VecNormalize(games, norm_obs=False, gamma=stage.gamma),
            learning_rate=LinearSchedule(rate, last_rate, 1.0),
            n_steps=stage.horizon,
            batch_size=stage.batch,
            n_epochs=stage.epochs,
            gamma=stage.gamma,
            gae_lambda=stage.gae_lambda,
            ent_coef=stage.entropy,
            policy_kwargs={
                "net_arch": recipe.network,
                "features_extractor_class": _Inputs,
                "features_extractor_kwargs": {"hidden": hidden},
            },
            seed=recipe.seed,
            device="cpu",
        )
        if start := saved.get(done, earlier):
            model.set_parameters(str(start / POLICY))
        games.first_seed = folder.first_seed + done * stage.envs
        per_step = stage.envs * stage.horizon
        model.num_timesteps = done * per_step
        with held_interrupt(self._say) as pressed:
            log = folder.log()[:done] if done else []
            reporter = _Reporter(folder, games, log, on_step, pressed)
            model.learn((stage.steps - done) * per_step, reporter, reset_num_timesteps=False)
        with whole_folder(folder.result) as draft:
            model.save(draft / POLICY)
            score = estimate(scores(model, env, "dev", recipe.tools))
            figures = {"score": score.mean, "ci_low": score.low, "ci_high": score.high}
            about = {"task": env.task.id, "split": "dev", "episodes": score.n}
            (draft / "scores.json").write_text(json.dumps(about | figures) + "\n", encoding="utf-8")
        self._say(
            f"{stage.name}: {env.task.id} score {score.mean:.3f} on {score.n} dev seeds,"
            f" 95% interval {score.low:.3f} to {score.high:.3f}"
        )

    def export(self, result: Path, folder: Path) -> None:
        shutil.copytree(result, folder, dirs_exist_ok=True)


def scores(
    model: PPO, env: Env[Any], split: str, tools: bool = True, seeds: int = SCORED_SEEDS
) -> list[float]:
    """The score of the policy's likeliest actions on each seed from 0."""
    games = _vector(env, seeds, split, tools)
    numbers, _ = games.reset(seed=0)
    found: dict[int, float] = {}
    while len(found) < seeds:
        numbers, _, ended, _, _ = games.step(model.predict(numbers, deterministic=True)[0])
        found = {index: games.score(index) for index in np.flatnonzero(ended).tolist()} | found
    return [found[index] for index in range(seeds)]


def _form(env: Env[Any]) -> VectorForm:
    if form := env.curriculum().vector_form:
        return form
    raise UsageError(f"{env.task.id} has no vector form, so PPO cannot play it.")


def _vector(env: Env[Any], size: int, split: str, tools: bool) -> Any:
    arguments = {"task": env.task.id, "split": split, "tools": tools, **chosen_options(env)}
    return gymnasium.make_vec(_form(env).gym_id, size, **arguments)


class _Inputs(BaseFeaturesExtractor):
    """Centres the numbers and blanks the hidden ones. It is saved with the policy."""

    scale: torch.Tensor

    def __init__(self, space: Any, hidden: Sequence[int]) -> None:
        super().__init__(space, space.shape[0])
        self.register_buffer("scale", torch.full(space.shape, _WIDENING))
        self.scale[list(hidden)] = 0.0

    def forward(self, numbers: torch.Tensor) -> torch.Tensor:
        return (numbers - 0.5) * self.scale


class _Games(VecEnv):
    """Gymnasium restarts an episode on the step after its end, and Stable-Baselines3 expects it
    on the same one."""

    first_seed = 0

    def __init__(self, vector: Any, reward_clip: float | None) -> None:
        self._vector, self._clip = vector, reward_clip or np.inf
        self.rewards: list[float] = []
        self.scores: list[float] = []
        spaces = vector.single_observation_space, vector.single_action_space
        super().__init__(vector.num_envs, *spaces)

    def reset(self) -> Any:
        return self._vector.reset(seed=self.first_seed)[0]

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        numbers, rewards, ended, _, _ = self._vector.step(self._actions)
        self.rewards.append(float(rewards.mean()))
        if ended.any():
            sampled = np.flatnonzero(ended)[: _SCORES_PER_STEP - len(self.scores)]
            self.scores += map(self._vector.score, sampled)
            numbers, _ = self._vector.reset(options={"reset_mask": ended})
        return numbers, rewards.clip(-self._clip, self._clip), ended, [{}] * self.num_envs

    def close(self) -> None:
        self._vector.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._vector, attr_name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def set_attr(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("the episodes are not separate objects")

    def env_method(self, *_: Any, **__: Any) -> list[Any]:
        raise NotImplementedError("the episodes are not separate objects")


class _Reporter(BaseCallback):
    """Logs each round of play and update, and saves checkpoints."""

    def __init__(
        self,
        folder: StageFolder,
        games: _Games,
        log: Log,
        on_step: Callable[[Log], None],
        interrupted: threading.Event,
    ) -> None:
        super().__init__()
        self._folder, self._games, self._log, self._tell = folder, games, log, on_step
        self._interrupted, self._clock = interrupted, time.monotonic()

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        games, update = self._games, self.model.logger.name_to_value
        if not games.rewards:
            return
        before, self._clock = self._clock, time.monotonic()
        line = {
            "step": (step := len(self._log) + 1),
            "loss": float(update["train/loss"]),
            "kl": float(update["train/approx_kl"]),
            "reward": float(np.mean(games.rewards)),
            "seconds": self._clock - before,
        }
        self._log.append(line | ({"score": float(np.mean(games.scores))} if games.scores else {}))
        games.rewards, games.scores = [], []
        self._tell(self._log)
        stopping = self._interrupted.is_set()
        if stopping or step % self._folder.stage.save_every == 0:
            with whole_folder(self._folder.path / f"checkpoint-{step}") as draft:
                self.model.save(draft / POLICY)
        if stopping:
            raise KeyboardInterrupt

    _on_training_end = _on_rollout_start
