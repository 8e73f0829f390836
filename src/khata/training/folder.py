"""A training run's folder: what each stage was asked, its log, and whether it is finished."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import RootModel

from khata.core import registry
from khata.core.errors import UsageError
from khata.core.files import read_document, write_document
from khata.evaluation.plan import differences
from khata.training.dataset import write_rows
from khata.training.recipe import Recipe
from khata.training.stopping import room_in

Log = list[dict[str, float]]
"""A line for each step, with `step` and the `seconds` that it took."""

_Settings = RootModel[dict[str, Any]]


class StageFolder:
    def __init__(self, run: Path, recipe: Recipe, index: int) -> None:
        self.index, self.stage = index, recipe.stages[index]
        self.path = run / "stages" / f"{index + 1}-{self.stage.name}"
        self.result = self.path / "result"
        """Appears, whole, when the stage is finished."""
        self.first_seed = recipe.first_seed(index)
        self._settings = recipe.model_dump(mode="json", exclude={"stages"}) | {
            "stage": self.stage.model_dump(mode="json", exclude={"save_every"}),
            "version": {task.id: task.version for task in registry.select(self.stage.tasks)},
        }
        # A run from before a setting existed was trained as its default trains.
        fields = type(self.stage).model_fields
        self._defaults = {
            name: fields[name].default
            for name in self._settings["stage"]
            if not fields[name].is_required()
        }

    @property
    def finished(self) -> bool:
        return self.result.exists()

    def check(self) -> None:
        """Refuse to go on from work that was done with other settings."""
        for other in self.path.parent.glob(f"{self.index + 1}-*/settings.json"):
            stored = read_document(other, _Settings).root
            stored["stage"] = self._defaults | stored["stage"]
            changed = list(differences(stored, self._settings))
            if changed and any(other.parent.glob("[cr]*/")):  # a checkpoint or a result
                raise UsageError(
                    f"{other.parent} was trained with other settings ({'; '.join(changed[:3])})."
                    " Choose another --out, or delete that stage and the ones after it."
                )

    def begin(self) -> None:
        write_document(self.path / "settings.json", _Settings(self._settings))

    def log(self) -> Log:
        lines = (self.path / "log.jsonl").read_text(encoding="utf-8").splitlines()
        return [json.loads(line) for line in lines]

    def write_log(self, log: Log) -> None:
        write_rows(log, self.path / "log.jsonl")

    def drop_checkpoints(self) -> None:
        for checkpoint in self.path.glob("checkpoint-*"):
            shutil.rmtree(checkpoint)


@contextlib.contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A draft to fill, which takes the place of `path` once it is complete."""
    draft = path.with_name(f".{path.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        with room_in(draft):  # judged here, as deleting the draft makes room again
            yield draft
        shutil.rmtree(path, ignore_errors=True)
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
