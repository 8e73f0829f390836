"""Two agents' metrics by task, as a page and as a picture."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from khata.core.files import write_whole
from khata.core.validation import clip
from khata.core.views import number, words
from khata.evaluation.compare import Comparison, Difference, metric_order
from khata.evaluation.pages.charts import Scale
from khata.evaluation.pages.page import page

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAGE, PICTURE = "comparison.html", "comparison.png"

Panel = dict[str, Difference]
"""One metric, by task."""

_COLOURS = "#3552b4", "#c8641b"
_COLUMNS = 3
# In inches. A fixed grid draws several times faster than one that Matplotlib fits.
_WIDTH, _LABELS, _RIGHT, _TOP, _ROW, _AROUND = 5.0, 2.0, 0.3, 1.15, 0.3, 0.75


def draw_comparison(comparison: Comparison, folder: Path) -> tuple[Path, Path]:
    panels = _panels(comparison)
    scales = {name: _scale(name, panel) for name, panel in panels.items()}
    html = page(
        f"{__package__}/comparison.html", comparison=comparison, panels=panels, scales=scales
    )
    picture = _picture(comparison, panels)
    return write_whole(folder / PAGE, html), write_whole(folder / PICTURE, [picture])


def _panels(comparison: Comparison) -> dict[str, Panel]:
    """The score and the cost, then the metrics that the most tasks have."""
    panels: dict[str, Panel] = {}
    for task in comparison.tasks:
        for name, difference in task.metrics.items():
            panels.setdefault(name, {})[task.task] = difference
    return dict(sorted(panels.items(), key=lambda item: (metric_order(item[0])[0], -len(item[1]))))


def _scale(name: str, panel: Panel) -> Scale:
    sides = [side for a, b, _ in panel.values() for side in (a, b)]
    ends = [end for side in sides for end in (side.mean, side.low, side.high)]
    whole = [1] if name == "score" or 0.7 < max(side.mean for side in sides) <= 1 else []
    return Scale([0, *whole, *ends], most_ticks=4, in_rupees=name.endswith("_rupees"))


def _picture(comparison: Comparison, panels: dict[str, Panel]) -> bytes:
    from matplotlib.figure import Figure

    items = list(panels.items())
    rows = [items[start : start + _COLUMNS] for start in range(0, len(items), _COLUMNS)]
    heights = [_ROW * max(len(panel) for _, panel in row) + _AROUND for row in rows]
    width, height = _WIDTH * _COLUMNS, _TOP + sum(heights)
    figure = Figure(figsize=(width, height), dpi=100)
    top = height - _TOP
    for row, row_height in zip(rows, heights, strict=True):
        for column, (name, panel) in enumerate(row):
            tall, wide = _ROW * len(panel), _WIDTH - _LABELS - _RIGHT
            left, bottom = column * _WIDTH + _LABELS, top - 0.3 - tall
            box = left / width, bottom / height, wide / width, tall / height
            _draw_panel(figure.add_axes(box), name, panel)
        top -= row_height

    gap = number(comparison.overall.mean, sign="+")
    lines = [
        (f"Verdict: {comparison.words(comparison.verdict)} (B − A is {gap})", "black", 15),
        (f"● A: {comparison.a.label}", _COLOURS[0], 11),
        (f"■ B: {comparison.b.label}", _COLOURS[1], 11),
        ("Means, with 95% intervals", "dimgrey", 9),
    ]
    for index, (text, colour, size) in enumerate(lines):
        place = 0.3 / width, 1 - (0.36 + 0.23 * index + 0.06 * bool(index)) / height
        figure.text(*place, clip(text, 130), color=colour, size=size, parse_math=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _draw_panel(axes: "Axes", name: str, panel: Panel) -> None:
    for side, (colour, marker) in enumerate(zip(_COLOURS, "os", strict=True)):
        estimates = [difference[side] for difference in panel.values()]
        levels = [index - 0.16 + 0.32 * side for index in range(len(panel))]
        for level, one in zip(levels, estimates, strict=True):
            if one.low is not None and one.high is not None:
                axes.plot([one.low, one.high], [level, level], color=colour, linewidth=1.2)
        means = [one.mean for one in estimates]
        axes.plot(means, levels, marker, color=colour, markersize=4.5, clip_on=False)
    scale = _scale(name, panel)
    margin = 0.03 * (scale.high - scale.low)
    axes.set(xlim=(scale.low - margin, scale.high + margin), ylim=(len(panel) - 0.5, -0.5))
    axes.set_xticks(scale.ticks, [scale.label(value) for value in scale.ticks])
    axes.set_yticks(range(len(panel)), list(panel), parse_math=False)
    axes.set_title(words(name), loc="left", size=10, weight="bold", y=1, parse_math=False)
    axes.tick_params(length=0, labelsize=8.5)
    axes.grid(axis="x", color="gainsboro")
    axes.spines[:].set_visible(False)
