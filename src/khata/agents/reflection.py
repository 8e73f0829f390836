"""Learning with no change of weights: a bank of lessons that goes into the prompt."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field

from khata.core.files import read_document, write_document
from khata.core.lessons import Lesson, Severity

CAPACITY = 20
"""Lessons kept for each environment."""
SHOWN = 5


class CountedLesson(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    trigger: str
    severity: Severity
    text: str = Field(min_length=1, max_length=2000)
    count: int = Field(default=1, gt=0)


def count_lessons(lessons: Iterable[Lesson]) -> list[CountedLesson]:
    return [CountedLesson(**lesson._asdict(), count=n) for lesson, n in Counter(lessons).items()]


class MemoryBank(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    lessons: dict[str, list[CountedLesson]]
    """By environment, from the one met longest ago to the one met last."""

    @classmethod
    def load(cls, path: Path) -> Self:
        return read_document(path, cls)

    def save(self, path: Path) -> None:
        write_document(path, self)

    def learn(self, environment: str, lessons: Iterable[CountedLesson]) -> None:
        """Add an episode's lessons. One that recurs is counted and becomes the newest."""
        kept = {lesson.text: lesson for lesson in self.lessons.get(environment, ())}
        for lesson in lessons:
            earlier = kept.pop(lesson.text).count if lesson.text in kept else 0
            kept[lesson.text] = lesson.model_copy(update={"count": lesson.count + earlier})
        self.lessons[environment] = list(kept.values())[-CAPACITY:]

    def top(self, environment: str) -> list[CountedLesson]:
        """The lessons for the prompt: the most severe, then the most frequent, then the newest."""
        newest_first = reversed(self.lessons.get(environment, []))
        rank = get_args(Severity).index
        return sorted(newest_first, key=lambda one: (rank(one.severity), -one.count))[:SHOWN]

    def advice(self, environment: str) -> str:
        """The text that follows the fixed instructions. It is empty if nothing has been learned."""
        lines = "".join(f"\n- {lesson.text}" for lesson in self.top(environment))
        return lines and f"\n\nLessons from your earlier mistakes:{lines}"
