"""Ctrl-C ends any command with one line that says what to do next."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperGroup


@contextlib.contextmanager
def _on_interrupt(message: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(message, err=True)
        raise typer.Exit(130) from None


def resumable(folder: Path) -> contextlib.AbstractContextManager[None]:
    return _on_interrupt(f"Interrupted. Repeat the command to resume the run in {folder}.")


class InterruptibleGroup(TyperGroup):
    """Typer's own group exits without a word."""

    def invoke(self, ctx: Any) -> Any:
        with _on_interrupt("Interrupted."):
            return super().invoke(ctx)
