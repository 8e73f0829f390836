"""The geometry of the charts, in percent of their boxes, so that they fit any screen."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from khata.core.views import number, rupees

Points = Sequence[tuple[float, float]]


class Scale:
    """An axis that holds `values` and has round ticks."""

    def __init__(
        self,
        values: Iterable[float | None],
        most_ticks: int = 5,
        whole: bool = False,
        in_rupees: bool = False,
    ) -> None:
        self._in_rupees = in_rupees
        known = [value for value in values if value is not None and math.isfinite(value)]
        self.low, self.high = min(known, default=0.0), max(known, default=0.0)
        if self.high - self.low <= 1e-5 * max(1, abs(self.high)):
            self.high = self.low + max(1, abs(self.low))
        rough = max((self.high - self.low) / most_ticks, whole)
        power = math.floor(math.log10(rough))
        step = next(n * 10.0**power for n in (1, 2, 5, 10) if n * 10.0**power >= rough)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        self.ticks = [n * step for n in range(first, last + 1)]
        self._decimals = max(0, -math.floor(math.log10(step) + 1e-9))

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def label(self, tick: float) -> str:
        if self._in_rupees:
            return rupees(tick, short=True).replace(".00", "").replace("crore", "cr")
        return number(tick, self._decimals)


class Chart(NamedTuple):
    lines: Mapping[str, Points]
    x: Scale
    y: Scale


def line_chart(lines: Mapping[str, Points], *shown: float) -> Chart:
    """The vertical axis also holds `shown`."""
    points = [point for line in lines.values() for point in line]
    x = Scale((x for x, _ in points), whole=True)
    return Chart(lines, x, Scale([*shown, *(y for _, y in points)]))
