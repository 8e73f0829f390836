"""An agent that plays by talking to a language model."""

import json
import re
from collections import deque
from typing import Any

from khata.agents.model import ChatModel, Completion, Message, ModelError, Usage
from khata.core.agent import GiveUp
from khata.core.observation import Observation

_NOT_IN_A_NAME = re.compile(r"[^\w-]", re.ASCII)


class ChatAgent:
    """Shows the model `obs.text` and nothing else, so no reward can reach a prompt.

    An environment takes one call a step. When a reply holds several, they are played in turn and
    each is answered under its id before the model is asked again.
    """

    def __init__(self, model: ChatModel) -> None:
        self._model = model
        self.reset("", [])

    def reset(self, instructions: str, tools: list[dict[str, Any]]) -> None:
        self._system: Message = {"role": "system", "content": instructions}
        self._tools = tools if self._model.settings.tool_calls == "native" else []
        self._messages = [self._system]
        self._calls: deque[tuple[str, dict[str, Any]]] = deque()
        self._answering: str | None = None
        self._turn = -1
        self.usage = Usage()
        self.retries = 0
        self.replies: dict[int, dict[str, str]] = {}
        """By turn, what a reply held besides the action: `text`, `reasoning`, `finish_reason`."""

    def act(self, obs: Observation) -> object:
        self._turn += 1
        self._hear(obs)
        if not self._calls:
            completion = self._ask()
            self._remember(completion)
            if not self._calls:
                return completion.content
        self._answering, action = self._calls.popleft()
        return action

    def _hear(self, obs: Observation) -> None:
        answering, self._answering = self._answering, None
        if obs.fresh:
            # Calls still queued were meant for the case that has just closed.
            self._calls.clear()
            self._messages = [self._system, {"role": "user", "content": obs.text}]
        elif answering:
            self._messages.append({"role": "tool", "tool_call_id": answering, "content": obs.text})
        elif (last := self._messages[-1])["role"] in ("user", "tool"):
            # The reply was empty. Servers refuse an empty message, and two user messages in a row.
            self._messages[-1] = {**last, "content": f"{last['content']}\n\n{obs.text}"}
        else:
            self._messages.append({"role": "user", "content": obs.text})

    def _ask(self) -> Completion:
        limit = self._model.settings.max_episode_tokens
        if limit and self.usage.tokens >= limit:
            raise GiveUp(f"token limit reached: the episode may use {limit:,}")
        try:
            completion = self._model.complete(self._messages, self._tools)
        except ModelError as error:
            self.retries += error.retries
            raise
        self.usage += completion.usage
        self.retries += completion.retries
        return completion

    def _remember(self, completion: Completion) -> None:
        message: Message = {"role": "assistant", "content": completion.content}
        if completion.tool_calls:
            calls = [self._queue(call) for call in completion.tool_calls]
            # Thinking models want their reasoning back beside the calls that it led to.
            self._messages.append({**message, **completion.thinking, "tool_calls": calls})
        elif completion.content.strip():
            self._messages.append(message)
        reasoning = (text for text in completion.thinking.values() if isinstance(text, str))
        usual_end = completion.finish_reason in ("stop", "tool_calls")
        reply = {
            "text": completion.content if completion.tool_calls else "",
            "reasoning": next(reasoning, ""),
            "finish_reason": "" if usual_end else completion.finish_reason,
        }
        if reply := {name: value for name, value in reply.items() if value}:
            self.replies[self._turn] = reply

    def _queue(self, call: dict[str, Any]) -> dict[str, Any]:
        """Queue `call` as it came, and return a form of it that servers accept in a history."""
        function = call["function"] if isinstance(call.get("function"), dict) else {}
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        call_id = str(call.get("id") or "")
        if not call_id or any(call_id == taken for taken, _ in self._calls):
            call_id = f"k{self._turn + len(self._calls):08d}"  # Mistral wants nine characters
        self._calls.append((call_id, {"tool_name": name, "arguments": arguments}))
        function = {
            "name": _NOT_IN_A_NAME.sub("_", name[:64]) or "unknown",
            "arguments": _as_json_object(arguments),
        }
        signature = {"extra_content": call["extra_content"]} if "extra_content" in call else {}
        return {"id": call_id, "type": "function", "function": function, **signature}


def _as_json_object(arguments: object) -> str:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    try:
        return text if isinstance(json.loads(text), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"
