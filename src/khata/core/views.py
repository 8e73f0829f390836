"""How an environment is drawn in reports and web pages.

`Views` is plain and works for any environment. To do better, subclass it, keep templates beside
the subclass, and return it from `Env.views`. Templates escape all that they are given.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import jinja2
from babel.numbers import format_currency
from markupsafe import Markup

from khata.core.agent import GiveUp, Turn
from khata.core.replies import as_call

if TYPE_CHECKING:
    from khata.core.env import Env

Form = Mapping[str, Sequence[str]]
"""A form's values by field. `tool_name` says which tool it calls."""

_LAKH, _CRORE = 100_000, 10_000_000


class Overview(Protocol):
    """One agent's play on one task, summed up. It must not grow with the episodes added."""

    def add(self, env: Any, seed: int) -> None:
        """Take in a finished episode."""

    def draw(self) -> Markup: ...


class Views:
    """It keeps no environment, so `scene` has nothing hidden to show."""

    folder: ClassVar[str] = "khata.core/templates"
    """`package` or `package/folder`, with scene.html, review.html and style.css."""

    def __init__(self, env: Env[Any]) -> None:
        self.tools = {tool["function"]["name"]: tool["function"] for tool in env.tools}
        self.facts = env.describe()

    @property
    def style(self) -> Markup:
        return asset(f"{self.folder}/style.css")

    def scene(self, turns: Sequence[Turn], state: Mapping[str, Any], playable: bool) -> Markup:
        """What the player has seen so far and, if `playable`, the forms for the next action."""
        turn = len(turns) if playable else None
        return self.draw("scene.html", turn=turn, **self.seen(turns, state))

    def seen(self, turns: Sequence[Turn], state: Mapping[str, Any]) -> dict[str, Any]:
        """The variables of scene.html."""
        start = max(index for index, turn in enumerate(turns) if turn.obs.fresh)
        return {"opening": turns[start].obs.text, "since": turns[start + 1 :]}

    def action(self, form: Form) -> object:
        """The action that a form of `scene` stands for. Optional fields left blank are dropped."""
        name = next(iter(form.get("tool_name", ())), "")
        if name not in self.tools:
            return {"tool_name": name, "arguments": {}}
        schema, arguments = self.tools[name]["parameters"], dict[str, object]()
        for field, spec in schema["properties"].items():
            value = " ".join(form.get(field, ())).replace("\r\n", "\n").strip()
            if value or field in schema["required"]:
                listed = spec.get("type") == "array"
                arguments[field] = value.replace(",", " ").split() if listed else value
        return {"tool_name": name, "arguments": arguments}

    def review(self, env: Any, turns: Sequence[Turn]) -> Markup:
        """The truth of a finished episode, against what the player did."""
        return self.draw("review.html", truth=env.truth())

    def headings(self, env: Any) -> Sequence[Markup]:
        """For a finished episode's transcript: a line of truth for each `fresh` observation."""
        return ()

    def overview(self) -> Overview | None:
        """A new, empty summary of many episodes, if the environment has one to offer."""
        return None

    def draw(self, template: str, **values: object) -> Markup:
        return render(f"{self.folder}/{template}", views=self, **values)


def render(template: str, /, **values: object) -> Markup:
    """`template` is `package/path`."""
    return Markup(templates().get_template(template).render(values))


def asset(name: str) -> Markup:
    """A package's own stylesheet or script, to put in a page as it is."""
    return Markup(_source(name))


@functools.cache
def _source(name: str) -> str:
    package, _, path = name.partition("/")
    return resources.files(package).joinpath(path).read_text(encoding="utf-8")


@functools.cache
def templates() -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FunctionLoader(_source),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {f.__name__: f for f in (number, percent, rupees, words, spoken)}
    made.globals |= {"asset": asset, "ui": made.get_template("khata.core/templates/ui.html").module}
    return made


def number(value: float | None, decimals: int = 3, sign: str = "") -> str:
    if value is None:
        return "–"
    return f"{value:{sign}z,.{0 if abs(value) >= 1000 else decimals}f}".replace("-", "−")


def percent(share: float | None, decimals: int = 0) -> str:
    return "–" if share is None else f"{number(100 * share, decimals)}%"


def rupees(amount: float, short: bool = False) -> str:
    """With Indian grouping or, if `short`, in lakh and crore."""
    sign, size = "−" * (amount < 0), abs(amount)
    if short and size >= _LAKH:
        unit, name = (_CRORE, "crore") if size >= _CRORE else (_LAKH, "lakh")
        return f"{sign}₹{size / unit:,.2f} {name}"
    exact = format_currency(round(size) if short else size, "INR", locale="en_IN")
    return sign + exact.removesuffix(".00")


def words(name: object) -> str:
    return str(name).replace("_", " ")


def spoken(action: object) -> str:
    """An action as a person would read it: a call's text arguments keep their lines."""
    if isinstance(action, GiveUp):
        return f"Stopped: {action}"
    call = as_call(action) if isinstance(action, Mapping) else None
    if call is None:
        return action if isinstance(action, str) else _json(action)
    arguments = call.arguments or {}
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments, strict=False)
        except (ValueError, RecursionError):
            return f"{call.name}({arguments})"
    if not isinstance(arguments, Mapping):
        return f"{call.name}({_json(arguments)})"
    written = (
        f'{name}="{value}"' if isinstance(value, str) else f"{name}={_json(value)}"
        for name, value in arguments.items()
    )
    return f"{call.name}({', '.join(written)})"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
