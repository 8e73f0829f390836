"""Running a recipe: its stages in order, then the model folder."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from khata.core.env import Env
from khata.core.errors import MissingExtraError, UsageError
from khata.core.registry import select
from khata.evaluation.environments import make_envs
from khata.evaluation.store import lock_folder
from khata.training.folder import Log, StageFolder, whole_folder
from khata.training.recipe import OnlineGrpo, Recipe
from khata.training.stopping import room_in

try:
    import torch
    from accelerate import PartialState

    from khata.training import results
except ModuleNotFoundError as missing:
    raise MissingExtraError("train") from missing

_SHOWN = ("loss", "reward", "kl", "format_rate", "score")


class Learner(Protocol):
    def train(
        self,
        folder: StageFolder,
        envs: Sequence[Env[Any]],
        earlier: Path | None,
        on_step: Callable[[Log], None],
    ) -> None: ...

    def export(self, result: Path, folder: Path) -> None: ...


def train(
    recipe: Recipe, out: Path, env_url: str | None = None, say: Callable[[str], None] = print
) -> Path:
    """Run the stages that `out` does not hold yet, and return the model's folder. Under
    `accelerate launch`, every process calls this."""
    folders = [StageFolder(out, recipe, index) for index in range(len(recipe.stages))]
    envs = _environments(recipe, env_url)
    team = PartialState(cpu=not torch.accelerator.is_available())
    if recipe.is_ppo and team.num_processes > 1:
        raise UsageError("PPO runs in one process. Start it without accelerate.")
    say = say if team.is_main_process else lambda line: None
    with contextlib.ExitStack() as held:
        if team.is_main_process:
            _claim(out, held)
            held.enter_context(room_in(out))
        for folder in folders:
            folder.check()
        learner, earlier = _learner(recipe, env_url, say), None
        for folder, own in zip(folders, envs, strict=True):
            if folder.finished:
                say(f"{folder.stage.name}: already finished")
            else:
                if team.is_main_process:
                    folder.begin()
                team.wait_for_everyone()
                learner.train(folder, own, earlier, functools.partial(_report, folder, say))
                if team.is_main_process:
                    folder.drop_checkpoints()
                    results.draw_curves(folders[: folder.index + 1], out / results.CURVES)
                team.wait_for_everyone()
            earlier = folder.result
        if team.is_main_process:
            with whole_folder(out / "model") as draft:
                learner.export(folders[-1].result, draft)
                results.write_card(recipe, folders, draft)
    return out / "model"


def _environments(recipe: Recipe, env_url: str | None) -> list[list[Env[Any]]]:
    """Each stage's, made now so that a bad task, option or server is found before any training."""
    names = [name for stage in recipe.stages for name in stage.tasks]
    by_id = {env.task.id: env for env in make_envs(names, recipe.options)}
    online = [name for s in recipe.stages if isinstance(s, OnlineGrpo) for name in s.tasks]
    if env_url and not online:
        raise UsageError("Only online GRPO plays through a server, and this recipe has none.")
    if env_url:
        make_envs(online, recipe.options, env_url)
    cases = recipe.options.get("cases")
    return [[by_id[task.id] for task in select(stage.tasks, cases)] for stage in recipe.stages]


def _claim(out: Path, held: contextlib.ExitStack) -> None:
    if (out / "model").exists() and not (out / "stages").exists():
        raise UsageError(f"{out / 'model'} is not from a training run. Choose another --out.")
    lock_folder(out, held, busy=f"Another process is training in {out}.")


def _learner(recipe: Recipe, env_url: str | None, say: Callable[[str], None]) -> Learner:
    try:
        if recipe.is_ppo:
            from khata.training.ppo import PpoLearner

            return PpoLearner(recipe, say)
        from khata.training.language import LanguageLearner
    except ModuleNotFoundError as missing:
        raise MissingExtraError("train") from missing
    return LanguageLearner(recipe, env_url, say)


def _report(folder: StageFolder, say: Callable[[str], None], log: Log) -> None:
    folder.write_log(log)
    line, stage = log[-1], folder.stage
    figures = "".join(f"  {name} {line[name]:.3f}" for name in _SHOWN if line.get(name) is not None)
    say(f"{stage.name} {line['step']:.0f}/{stage.steps}{figures}  {line['seconds']:.1f} s")
