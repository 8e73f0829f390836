"""Tools in MCP's terms, with two free ones for clients that drop the reply to a reset."""

from collections.abc import Callable
from typing import Any, NamedTuple

from khata.core.observation import Observation
from khata.server.episode import Episode
from khata.server.service import Service
from khata.server.store import Seat


class _FreeTool(NamedTuple):
    description: str
    read: Callable[[Episode], str]


_FREE_TOOLS = {
    "get_instructions": _FreeTool(
        "Read the task's instructions. Free: it uses no turn.",
        lambda episode: episode.env.instructions,
    ),
    "get_current_case": _FreeTool(
        "Read the case that is now to be decided. Free: it uses no turn.",
        lambda episode: episode.opening.text,
    ),
}


def list_tools(service: Service, episode: Episode | None) -> list[dict[str, Any]]:
    """The episode's tools or, before any reset, those of every task."""
    envs = [episode.env] if episode else service.envs.values()
    functions = {tool["function"]["name"]: tool["function"] for env in envs for tool in env.tools}
    for name, tool in _FREE_TOOLS.items():
        nothing = {"type": "object", "properties": {}}
        functions.setdefault(name, {"description": tool.description, "parameters": nothing})
    return [
        {"name": name, "description": spec["description"], "inputSchema": spec["parameters"]}
        for name, spec in functions.items()
    ]


async def call_tool(
    service: Service, seat: Seat, name: str, arguments: object, request_id: str | None = None
) -> dict[str, Any]:
    """Call a tool, and give the reply in OpenEnv's envelope."""
    if seat.episode is None and seat.first_reset is not None:
        service.reset(seat.first_reset, seat)
    episode = seat.playing()
    if name in _FREE_TOOLS and name not in episode.env.toolbox:
        score = (await episode.state())["score"]
        text = _FREE_TOOLS[name].read(episode)
        return episode.reply(Observation(text, done=score is not None, score=score))
    call = {"tool_name": name, "arguments": arguments}
    return episode.reply(await service.step(seat, call, request_id))


def tool_result(reply: dict[str, Any]) -> dict[str, Any]:
    """MCP's clients read `content`, and OpenEnv's read `data`. Neither shows a reward."""
    text, error = reply["observation"]["text"], reply["observation"]["error"]
    return {"content": [{"type": "text", "text": text}], "data": text, "isError": error is not None}


async def play(
    service: Service, seat: Seat, action: object, request_id: str | None = None
) -> dict[str, Any]:
    """Play a step's action, which may be one of OpenEnv's two MCP actions."""
    match action:
        case {"type": "list_tools"}:
            return tools_reply(service, seat.episode)
        case {"type": "call_tool", "tool_name": str(name), **rest}:
            reply = await call_tool(service, seat, name, rest.get("arguments"), request_id)
            fields = reply["observation"]
            fields |= {"tool_name": name, "result": tool_result(reply)}
            if fields["error"] is not None:
                fields["error"] = {"error_type": "invalid_args", "message": fields["text"]}
            return reply
        case {"tool_name": str(name), **rest} if name in _FREE_TOOLS:
            return await call_tool(service, seat, name, rest.get("arguments"), request_id)
    return seat.playing().reply(await service.step(seat, action, request_id))


def tools_reply(service: Service, episode: Episode | None) -> dict[str, Any]:
    tools = list_tools(service, episode)
    for tool in tools:
        tool["input_schema"] = tool.pop("inputSchema")
    return {"observation": {"tools": tools}, "reward": 0.0, "done": bool(episode and episode.over)}
