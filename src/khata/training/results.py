"""What a run shows of itself: its curves and the model's card."""

import itertools
import json
import shlex
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d

from khata.core.files import whole_file
from khata.training.folder import StageFolder
from khata.training.recipe import Recipe

CURVES = "curves.png"
_RETURN = "rewards/episode_return/mean"
_PANELS = {
    "loss": "Loss",
    "reward": "Reward",
    _RETURN: "Return in online play",
    "kl": "KL",
    "format_rate": "Format rate",
    "score": "Score on train cases",
}


def draw_curves(folders: Sequence[StageFolder], path: Path) -> None:
    """A panel for each measure, with the stages side by side."""
    logs = [folder.log() for folder in folders]
    for line in itertools.chain(*logs):
        if _RETURN in line:  # hundreds of times one reply's reward, so it has its own panel
            del line["reward"]
    names = [name for name in _PANELS if any(name in line for log in logs for line in log)]
    figure = Figure(figsize=(10, 1 + 2 * len(names)), layout="constrained")
    axes = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    start = 0
    for folder, log in zip(folders, logs, strict=True):
        for panel, name in zip(axes, names, strict=True):
            panel.set_ylabel(_PANELS[name])
            panel.axvline(start, color="0.7", linewidth=0.8)
            lines = [line for line in log if line.get(name) is not None]
            steps = [start + line["step"] for line in lines]
            values = [float(line[name]) for line in lines]
            smooth = uniform_filter1d(values, max(len(values) // 10, 1))
            panel.plot(steps, values, ".", color="C0", alpha=0.3, markersize=3)
            panel.plot(steps, smooth, color="C0")
        above = axes[0].get_xaxis_transform()
        axes[0].text(start, 1.03, folder.stage.name, transform=above, rotation=70, fontsize=9)
        start += folder.stage.steps
    axes[-1].set_xlabel("Step")
    with whole_file(path) as draft:
        figure.savefig(draft, format="png", dpi=120)


def write_card(recipe: Recipe, folders: Sequence[StageFolder], model: Path) -> None:
    draw_curves(folders, model / CURVES)
    (model / "recipe.json").write_text(recipe.model_dump_json(indent=2) + "\n", encoding="utf-8")
    library = "stable-baselines3" if recipe.is_ppo else "transformers"
    header = [f"library_name: {library}", "tags: [khata, reinforcement-learning, finance]"]
    if recipe.model and not Path(recipe.model).exists():  # the Hub refuses a path here
        header.append(f"base_model: {json.dumps(recipe.model)}")
    source = "an imported pack" if "cases" in recipe.options else "simulated cases"
    rows = [
        f"| {f.stage.name} | {f.stage.kind} | {', '.join(f.stage.tasks)} | {f.stage.steps:,}"
        f" | {f.stage.learning_rate:g} | {sum(line['seconds'] for line in f.log()) / 60:.1f} |"
        for f in folders
    ]
    lines = [
        "---",
        *header,
        "---",
        f"# {Path(recipe.model or 'A PPO policy').name}, trained with Khata",
        "",
        f"It was trained on the `train` split of {source}, for research. It is not fit to decide"
        " real cases. `recipe.json` has every setting.",
        "",
        "| Stage | Kind | Tasks | Steps | Learning rate | Minutes |",
        "|---|---|---|---|---|---|",
        *rows,
        "",
        f"![Training curves]({CURVES})",
        "",
        _ppo_use() if recipe.is_ppo else f"To score it:\n\n    {eval_command(recipe, 'FOLDER')}",
    ]
    (model / "README.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def eval_command(recipe: Recipe, model: str) -> str:
    """The command that gives a model the prompts that it was last trained on."""
    words = ["khata", "eval", *recipe.stages[-1].tasks]
    words += ["--model", model, "--tool-calls", "text", "--max-tokens", str(recipe.max_reply)]
    for name, value in recipe.options.items():
        words += ["--option", f"{name}={json.dumps(value)}"]
    return shlex.join(words)


def _ppo_use() -> str:
    return (
        '`scores.json` has its score on `dev` seeds. `stable_baselines3.PPO.load("policy.zip")`'
        " loads it, and `predict` takes the environment's observations as they come."
    )
