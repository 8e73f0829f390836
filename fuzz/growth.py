"""Repeating fragments up to a parser's limit. Coverage gives no sign of a slow regex."""

from fuzz.target import SLOT, Trial

_FRAGMENTS = (
    *" \n\t\"'([{<,.;:-=/\\%1aé",
    *("a ", "1 ", "1,", "1.", "a.", "a-", "a_", "a\n", "\r\n", "A1 ", '""', "()", "\\n"),
    "\u0301\u0316",  # combining marks out of order, which normalising has to sort
    "\ufdfa",  # 18 characters once normalised
)
_STEP = 8
_SMALLEST = 2000
_PERIOD = 6  # quotes pair up in twos and threes, and each size has to take the same path
_NOISE = 0.05  # seconds
_WORST_GROWTH = 3 * _STEP


def pump(trial: Trial) -> None:
    """Fail where eight times the text takes over 24 times as long. A square would take 64."""
    target = trial.target
    for frame, limit in target.frames.items():
        sizes = [limit // _STEP, limit]
        while sizes[0] // _STEP >= _SMALLEST:
            sizes.insert(0, sizes[0] // _STEP)
        for fragment in dict.fromkeys((*_FRAGMENTS, *target.words)):
            before = None
            for size in sizes:
                count = (size - min(len(frame), size // 4)) // len(fragment)
                text = frame.replace(SLOT, fragment * (count - count % _PERIOD or count))
                seconds = trial.run(text)
                if before and seconds > max(_NOISE, _WORST_GROWTH * before) < trial.run(text):
                    where = frame[: frame.index(SLOT)][-30:]
                    growth = f"{before:.3f} s to {seconds:.3f} s"
                    trial.found(f"{fragment!a} after {where!a} grows from {growth}", text)
                    break
                before = seconds
