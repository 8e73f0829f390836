"""Rich, set up so that outside text stays text and a piped table is never cropped."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

_PIPED_WIDTH = 250


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _PIPED_WIDTH
    return made


def table(*text_columns: str, figures: tuple[str, ...] = (), title: str | None = None) -> Table:
    """Text on the left, which may fold, then figures, which never do."""
    columns = [Column(name, overflow="fold") for name in text_columns]
    columns += [Column(name, justify="right", no_wrap=True) for name in figures]
    return Table(
        *columns,
        title=title,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )


def figure(value: float | None, sign: str = "", decimals: int = 3) -> str:
    if value is None:
        return "-"
    return f"{value:{sign}z,.{0 if abs(value) >= 1000 else decimals}f}"


def interval(low: float | None, high: float | None, sign: str = "", decimals: int = 3) -> str:
    if low is None:
        return "-"
    return f"{figure(low, sign, decimals)} to {figure(high, sign, decimals)}"
