"""Reading a model's raw text: thinking is dropped, and calls are found in Python or JSON form."""

import ast
import json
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
_TOKEN = re.compile(
    r"""
    \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]++|\\.|'(?!''))*+'''
    | "(?:[^"\\]++|\\.|"(?=[ ]?\w))*+" | '(?:[^'\\]++|\\.|'(?=[ ]?\w))*+' | [()\[\]{}"']
    """,
    re.VERBOSE | re.DOTALL,
)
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
        self.unreadable = [name for name in self.unreadable if name != call.name]


def drop_thinking(text: str) -> str:
    """Remove thinking blocks, also one that was never opened or never closed."""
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
    if isinstance(data.get("function"), Mapping):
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
    while failures < _MAX_UNREADABLE and (opening := _OPENING.search(prose, position)):
        position = opening.end()
        name = opening[1] and opening[1].lower()
        if name and name not in tool_names:
            continue
        try:
            if name:
                call, position = _python_call(name, prose, position - 1)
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
    source, end = _bracketed(text, start)
    try:
        data = json.loads(text[start:end], strict=False)
    except ValueError:
        data = _literal(_expression(source))
    if not isinstance(data, dict):
        raise ValueError("a set, not an object")
    return data, end


def _python_call(name: str, text: str, start: int) -> tuple[Call, int]:
    source, end = _bracketed(text, start)
    node = _expression("call" + source)
    if not isinstance(node, ast.Call):
        raise ValueError("not a call")
    positional = tuple(_literal(argument) for argument in node.args)
    named = {str(keyword.arg): _literal(keyword.value) for keyword in node.keywords}
    if len(positional) == 1 and isinstance(positional[0], dict) and not named:
        return Call(name, positional[0]), end
    return Call(name, named, positional), end


def _bracketed(text: str, start: int) -> tuple[str, int]:
    """The bracketed span at `start` as Python source, and where it ends."""
    parts: list[str] = []
    depth = 0
    for token in _TOKEN.finditer(text, start):
        piece = token[0]
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        if piece in ("'", '"') or depth > MAX_NESTING:
            break
        parts += text[start : token.start()], _mended(piece)
        start = token.end()
        if depth == 0:
            return "".join(parts), start
    raise ValueError("never closed")


def _mended(piece: str) -> str:
    """Escape what models leave bare inside quotes: line breaks, quotes and backslashes."""
    if len(piece) < 3:
        return piece
    inside = piece[3:-3] if piece[0] == piece[1] else piece[1:-1]
    return '"' + _NEEDS_ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[0]), inside) + '"'


def _expression(source: str) -> ast.expr:
    try:
        with _PARSING:
            return ast.parse(source, mode="eval").body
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
