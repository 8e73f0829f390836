"""Refusing a column that was filled in after the outcome was known."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from khata.core.errors import UsageError

_CHANCE = 1e-5  # a pattern likelier than this is no proof, however clean


def refuse_giveaway(header: str, values: pl.Series, bad: pl.Series) -> None:
    """Raise if the column's blanks or values all but name the rows where `bad` is true.

    A sound predictor leaves the two classes overlapping. A giveaway marks off a group that is
    nearly all bad and holds a good part of the bad rows, or parts the classes almost perfectly.
    """
    outcome, blank = bad.to_numpy().astype(bool), values.is_null().to_numpy()
    for how, group in ("being blank", blank), ("being filled in", ~blank):
        size, hits = np.array([group.sum()]), np.array([outcome[group].sum()])
        _judge(header, how, size, hits, outcome, purity=0.9, reach=0.1)

    frame = pl.DataFrame({"value": values, "bad": outcome}).drop_nulls()
    counts = frame.group_by("value").agg(size=pl.len(), hits=pl.col("bad").sum())
    # Such as a date of default, or a sum recovered: one stand-in value for every good row.
    others = counts.sort(pl.col("size") - pl.col("hits"), "value").head(-1)
    size, hits = (np.array([others[name].sum()]) for name in ("size", "hits"))
    _judge(header, "its values", size, hits, outcome, purity=0.99, reach=0.1)

    if values.dtype == pl.String:  # order the words by their share of bad rows
        counts = counts.filter(pl.col("size") >= 10).sort(pl.col("hits") / pl.col("size"), "value")
    else:
        counts = counts.sort("value")
    for ordered in counts, counts.reverse():
        size, hits = (
            ordered[name].cast(pl.Int64).cum_sum().to_numpy() for name in ("size", "hits")
        )
        _judge(header, "its values", size, hits, outcome, purity=0.99, reach=0.5)


def _judge(
    header: str,
    how: str,
    size: NDArray[np.int64],
    hits: NDArray[np.int64],
    outcome: NDArray[np.bool_],
    purity: float,
    reach: float,
) -> None:
    """`size` and `hits` count the rows, and the bad rows, of each candidate group."""
    total, all_bad = len(outcome), int(outcome.sum())
    caught, false_alarms = hits / max(all_bad, 1), (size - hits) / max(total - all_bad, 1)
    pure = (hits >= purity * size) & (caught >= reach) & (false_alarms <= 0.05)
    suspects = np.flatnonzero(pure | (caught - false_alarms >= 0.94))
    if len(suspects):
        from scipy.stats import hypergeom  # slow to import

        best = suspects[np.argmax((caught - false_alarms)[suspects])]
        if hypergeom.sf(hits[best] - 1, total, all_bad, size[best]) < _CHANCE:
            raise UsageError(
                f"The column {header} gives the outcome away by {how}: it marks off {size[best]:,}"
                f" rows, of which {hits[best]:,} are bad ({all_bad:,} of all {total:,} are)."
                " Take it out of the map."
            )
