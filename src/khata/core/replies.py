"""Reading a model's raw text: thinking is dropped, and calls are found in Python or JSON form."""

import ast
import json
import keyword
import re
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from khata.core.errors import ActionError
from khata.core.tools import Call

MAX_REPLY_CHARS = 200_000
"""Longer replies are refused unread."""
MAX_NESTING = 16
"""Brackets inside a call or an object may nest this deep."""
_MAX_UNREADABLE = 32  # each may scan to the end of the text, so their number bounds the time

_THINKING_TAG = re.compile(r"<(/?)(?:think|thinking|thought)>|\[(/?)THINK\]", re.IGNORECASE)
_OPENING = re.compile(r"""(?<![A-Za-z0-9_])([A-Za-z]\w{2,63}+)[ \t]?\(|\{(?=\s{0,99}+["'}])""")
_BRACKET = re.compile(r"[({]")
_LONGEST_OPENING = 66
_STRING = re.compile(
    r"""
    \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]++|\\.|'(?!''))*+'''
    | "(?:[^"\\]++|\\.|"(?=[ ]?\w))*+" | '(?:[^'\\]++|\\.|'(?=[ ]?\w))*+'
    """,
    re.VERBOSE | re.DOTALL,
)
_TO_BRACKET = re.compile(
    rf"""(?:[^()\[\]{{}}"']++|{_STRING.pattern})*+([()\[\]{{}}])""", _STRING.flags
)
_PLAIN_ARGUMENT = re.compile(
    r"""
    [ \n]*+ (?:([a-z_]++)[ ]?=[ ]?)?
    ("[^"\\\0\ud800-\udfff]*+" | '[^'\\\0\ud800-\udfff]*+' | 0 | [1-9][0-9]{0,8}+) [ \n]*+ ([,)])
    """,
    re.VERBOSE,
)
_JSON = json.JSONDecoder(strict=False)
_NEEDS_ESCAPE = re.compile(
    r"""\\(?:[\\"'bfnrt]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[0-9a-fA-F]{6})|([\\"'\r\n])"""
)
_ESCAPED = {"\\": "\\\\", '"': '\\"', "'": "\\'", "\r": "\\r", "\n": "\\n"}
_PARSING = threading.Lock()  # before Python 3.11.8, two threads in `ast.parse` can crash it
_LONE_CALL = re.compile(r"[\s`]*+([a-z]++(?:_[a-z]++)++)\(.*\)[\s`]*+")
_CONSTANTS = {"null": None, "true": True, "false": False}


@dataclass(slots=True)
class Reply:
    """What a text holds, each kind in the order written."""

    prose: str
    """The text without its thinking."""
    calls: list[Call] = field(default_factory=list)
    objects: list[dict[str, Any]] = field(default_factory=list)
    """JSON objects that are not calls, such as an environment's own action form."""
    unreadable: list[str] = field(default_factory=list)
    """The tools whose call was begun, could not be read, and was not made again."""

    def add(self, call: Call) -> None:
        self.calls.append(call)
        if self.unreadable:
            self.unreadable = [name for name in self.unreadable if name != call.name]


def drop_thinking(text: str) -> str:
    """Remove thinking blocks, also one that was never opened or never closed."""
    if "<" not in text and "[" not in text:
        return text.strip()
    kept: list[str] = []
    start: int | None = 0
    for tag in _THINKING_TAG.finditer(text):
        if tag[1] or tag[2]:
            if start is not None:
                kept.clear()
            start = tag.end()
        elif start is not None:
            kept.append(text[start : tag.start()])
            start = None
    if start is not None:
        kept.append(text[start:])
    return "\n".join(kept).strip()


def as_call(data: Mapping[str, Any]) -> Call | None:
    """The call in a mapping, in OpenEnv's, OpenAI's or Llama's spelling, if it is one."""
    if "function" in data and isinstance(data["function"], Mapping):
        data = data["function"]
    name = data.get("tool_name", data.get("name"))
    if not isinstance(name, str):
        return None
    for key in ("arguments", "parameters"):
        if key in data:
            return Call(name, data[key])
    if "tool_name" in data or len(data) == 1:
        beside = {k: v for k, v in data.items() if k not in ("tool_name", "name", "type")}
        return Call(name, beside)
    return None


def read_reply(text: str, tool_names: Collection[str]) -> Reply:
    """Find the calls and objects in `text`. One quoted inside another is only text."""
    if len(text) > MAX_REPLY_CHARS:
        raise ActionError(f"The reply is over the limit of {MAX_REPLY_CHARS:,} characters.")
    reply = Reply(drop_thinking(text))
    prose, position, failures = reply.prose, 0, 0
    while failures < _MAX_UNREADABLE and (opening := _next_opening(prose, position)):
        position = opening.end()
        name = opening[1] and opening[1].lower()
        if name and name not in tool_names:
            continue
        try:
            if name:
                where = name, prose, position - 1
                call, position = _plain_call(*where) or _python_call(*where)
                reply.add(call)
            else:
                data, position = _object(prose, position - 1)
                _sort_object(data, reply)
        except ValueError:
            failures += 1
            if name := name or _tool_named_near(prose, position, tool_names):
                reply.unreadable.append(name)
    if not reply.calls and (lone := _LONE_CALL.fullmatch(prose[:1000])):
        reply.calls += [] if lone[1] in tool_names else [Call(lone[1])]
    return reply


def _next_opening(text: str, start: int) -> re.Match[str] | None:
    """Prose is skipped up to its next bracket, which is ten times faster to look for."""
    bracket = _BRACKET.search(text, start)
    return bracket and _OPENING.search(text, max(start, bracket.end() - _LONGEST_OPENING))


def _sort_object(data: dict[str, Any], reply: Reply) -> None:
    listed = data.get("tool_calls")
    for item in listed if isinstance(listed, list) else [data]:
        if isinstance(item, dict) and (call := as_call(item)):
            reply.add(call)
        elif isinstance(item, dict):
            reply.objects.append(item)


def _tool_named_near(text: str, start: int, tool_names: Collection[str]) -> str:
    head = text[start : start + 80]
    return next((name for name in tool_names if f'"{name}"' in head), "")


def _object(text: str, start: int) -> tuple[dict[str, Any], int]:
    end = _closing(text, start)
    try:
        data = _JSON.decode(text[start:end])
    except ValueError:
        data = _literal(_expression(text[start:end]))
    if not isinstance(data, dict):
        raise ValueError("a set, not an object")
    return data, end


def _plain_call(name: str, text: str, start: int) -> tuple[Call, int] | None:
    """Most calls hold only simple strings and counts, which need no Python parser."""
    if text.startswith("()", start):
        return Call(name, {}), start + 2
    positional: list[object] = []
    named: dict[str, object] = {}
    end = start + 1
    while found := _PLAIN_ARGUMENT.match(text, end):
        key, written, after = found.groups()
        value, end = int(written) if written[0].isdigit() else written[1:-1], found.end()
        if key and not keyword.iskeyword(key):
            named[key] = value
        elif key or named:
            break
        else:
            positional.append(value)
        if after == ")":
            return Call(name, named, tuple(positional)), end
    return None


def _python_call(name: str, text: str, start: int) -> tuple[Call, int]:
    end = _closing(text, start)
    node = _expression("call" + text[start:end])
    if not isinstance(node, ast.Call):
        raise ValueError("not a call")
    positional = tuple(_literal(argument) for argument in node.args)
    named = {str(pair.arg): _literal(pair.value) for pair in node.keywords}
    if len(positional) == 1 and isinstance(positional[0], dict) and not named:
        return Call(name, positional[0]), end
    return Call(name, named, positional), end


def _closing(text: str, start: int) -> int:
    """Where the bracketed span at `start` ends."""
    depth = 0
    while depth <= MAX_NESTING and (found := _TO_BRACKET.match(text, start)):
        depth += 1 if found[1] in "([{" else -1
        start = found.end()
        if depth == 0:
            return start
    raise ValueError("never closed")


def _mended(string: re.Match[str]) -> str:
    """Escape what models leave bare inside quotes: line breaks, quotes and backslashes."""
    piece = string[0]
    if len(piece) < 3:
        return piece
    inside = piece[3:-3] if piece[0] == piece[1] else piece[1:-1]
    return '"' + _NEEDS_ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[0]), inside) + '"'


def _expression(source: str) -> ast.expr:
    try:
        with _PARSING:
            return ast.parse(_STRING.sub(_mended, source), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError("not Python") from error


def _literal(node: ast.expr) -> object:
    """A plain value. A bare word, as in `submit(REJECT)`, is taken as that word."""
    match node:
        case ast.Name(id=word):
            return _CONSTANTS.get(word, word)
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_literal(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {str(k and _literal(k)): _literal(v) for k, v in zip(keys, values, strict=True)}
    raise ValueError("not a plain value")
