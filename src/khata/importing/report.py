"""What an import did with each row."""

from dataclasses import dataclass, field


@dataclass
class Tally:
    """One file's rows, or one mailbox's messages."""

    name: str
    read: int = 0
    refused: dict[int, str] = field(default_factory=dict)
    """The first reason for each refused row, by the row's number in the file."""
    unit: str = "row"

    @property
    def used(self) -> int:
        return self.read - len(self.refused)

    def refusals(self) -> list[str]:
        return [f"{self.name}, {self.unit} {n}: {why}" for n, why in sorted(self.refused.items())]


@dataclass
class Report:
    files: list[Tally] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the user should know: the size of each split, and each assumption made."""

    def tally(self, name: str, unit: str = "row") -> Tally:
        self.files.append(Tally(name, unit=unit))
        return self.files[-1]

    def refusals(self) -> list[str]:
        return [line for file in self.files for line in file.refusals()]
