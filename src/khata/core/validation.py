"""Pydantic's errors as one short line."""

from pydantic import ValidationError

_MOST_FAULTS = 4


def clip(text: str, limit: int = 60) -> str:
    """Outside text, cut short and made printable, for quoting in a message."""
    shown = text if len(text) <= limit else text[:limit] + "..."
    return "".join(char if char.isprintable() else " " for char in shown)


def explain(error: ValidationError) -> str:
    """Name each bad field and its fault, without echoing its value."""
    faults = []
    for fault in error.errors(include_url=False, include_input=False)[:_MOST_FAULTS]:
        where = clip(".".join(map(str, fault["loc"])))
        why = "unknown name" if fault["type"] == "extra_forbidden" else fault["msg"]
        why = why.removeprefix("Value error, ")
        faults.append(f"{where}: {why}" if where else why)
    return "; ".join(faults)
