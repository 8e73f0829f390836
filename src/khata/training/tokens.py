"""Conversations as the tokens that a model reads and writes."""

from typing import Any

from khata.agents.model import Message

_MARK = "[the reply]"


class Chat:
    def __init__(self, tokenizer: Any, context: int, max_reply: int) -> None:
        self.tokenizer, self.context, self.max_reply = tokenizer, context, max_reply
        asked = [{"role": "user", "content": "."}]
        answered = self._render([*asked, {"role": "assistant", "content": _MARK}], False)
        before, _, after = answered.partition(_MARK)
        # What the template expects a model to write around its reply.
        self._gap = before[len(self._render(asked, True)) :]
        self._ending = after.rstrip()

    def prompt(self, messages: list[Message]) -> list[int]:
        return self._encode(self._render(messages, True))

    def has_room(self, tokens: int) -> bool:
        """Whether the longest reply fits after this many."""
        return tokens + self.max_reply <= self.context

    def text(self, reply: list[int]) -> str:
        return str(self.tokenizer.decode(reply, skip_special_tokens=True))

    def taught(self, messages: list[Message]) -> tuple[list[int], list[int]]:
        """The prompt of the last message, which is a reply, and that reply with its ending."""
        reply = self._gap + messages[-1]["content"] + self._ending
        return self.prompt(messages[:-1]), self._encode(reply)

    def answer(self, reply: list[int], text: str) -> list[int]:
        """What comes between `reply` and the next one, when the environment says `text`."""
        said = [("user", "."), ("assistant", _MARK), ("user", text)]
        whole = self._render([{"role": role, "content": words} for role, words in said], True)
        tokens = self._encode(whole.partition(_MARK)[2])
        return tokens[1:] if tokens[0] == reply[-1] else tokens

    def _render(self, messages: list[Message], reply_next: bool) -> str:
        template = self.tokenizer.apply_chat_template
        return str(template(messages, tokenize=False, add_generation_prompt=reply_next))

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))
