"""A Transformers model in this process, batched across episodes."""

import copy
import functools
import json
import threading
from collections import defaultdict
from typing import Any, NamedTuple

from khata.agents.batching import Batcher
from khata.agents.model import Completion, Message, ModelSettings, ModelUnavailableError, Usage
from khata.core.agent import GiveUp
from khata.core.errors import MissingExtraError
from khata.core.validation import clip

try:
    import torch
    import transformers

    from khata.agents.cache import attends_to_everything, roomy_cache
except ModuleNotFoundError as missing:
    raise MissingExtraError("local") from missing

DEFAULT_MAX_TOKENS = 512

Tokens = tuple[int, ...]


class _Prompt(NamedTuple):
    prefix: Tokens
    """The instructions' tokens, whose keys and values are computed once."""
    rest: Tokens


class LocalModel:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(settings.name)
            # On a GPU it would otherwise fetch kernels from the Hub, which may be out of reach.
            model: Any = transformers.AutoModelForCausalLM.from_pretrained(
                settings.name, use_kernels=False
            )
        except (OSError, ValueError) as error:
            raise ModelUnavailableError(
                f"Cannot load {settings.name}: {clip(str(error), 300)} For a model on a server,"
                " pass --base-url."
            ) from None
        if not self._tokenizer.chat_template:
            raise ModelUnavailableError(f"{settings.name} has no chat template.")
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = model.to(device)
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", 2**31)
        self._max_tokens = settings.max_tokens or DEFAULT_MAX_TOKENS
        ends = model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        self._ends = [end for end in {*ends, self._tokenizer.eos_token_id} if end is not None]
        # Padding stands between the prefix and the rest, which only full attention can skip.
        self._shares_prefix = attends_to_everything(model)
        self._prefix_of = functools.lru_cache(maxsize=16)(self._find_prefix)
        self._cache_of = functools.lru_cache(maxsize=2)(self._read_prefix)
        self._tokenizing = threading.Lock()
        self._closed = False
        self._batcher = Batcher(self._generate_all)

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Completion:
        tokens = self._tokens(messages, tools)
        if len(tokens) + self._max_tokens > self._context:
            raise GiveUp(
                f"context length exceeded: {len(tokens)} tokens and a reply of {self._max_tokens}"
                f" do not fit in {self._context}"
            )
        prefix = self._prefix_of(json.dumps([messages[0], tools])) if self._shares_prefix else ()
        prefix = _shared(prefix, tokens[:-1])
        reply = self._batcher(_Prompt(prefix, tokens[len(prefix) :]))
        end = next((at for at, token in enumerate(reply) if token in self._ends), None)
        with self._tokenizing:
            text = self._tokenizer.decode(reply[:end], skip_special_tokens=True)
        written = len(reply) if end is None else end + 1
        usage = Usage(1, len(tokens), len(prefix), written, truncated=int(end is None))
        return Completion(text, usage, finish_reason="length" if end is None else "stop")

    def close(self) -> None:
        self._closed = True
        self._batcher.close()
        self._cache_of.cache_clear()
        self._model = None

    def _tokens(self, messages: list[Message], tools: list[dict[str, Any]]) -> Tokens:
        with self._tokenizing:
            encoded = self._tokenizer.apply_chat_template(
                messages, tools=tools or None, add_generation_prompt=True, return_dict=True
            )
        return tuple(encoded["input_ids"])

    def _find_prefix(self, opening: str) -> Tokens:
        system, tools = json.loads(opening)
        one, other = (self._tokens([system, {"role": "user", "content": c}], tools) for c in "a1")
        return _shared(one, other)

    def _read_prefix(self, prefix: Tokens) -> Any:
        tokens = torch.tensor([prefix], device=self._model.device)
        return self._model.base_model(tokens, cache=roomy_cache(), use_cache=True).cache

    def _generate_all(self, prompts: list[_Prompt]) -> list[list[int]]:
        groups: dict[Tokens, list[Tokens]] = defaultdict(list)
        for prefix, rest in prompts:
            groups[prefix].append(rest)
        try:
            with torch.inference_mode():
                replies = {key: iter(self._generate(key, rests)) for key, rests in groups.items()}
        except torch.OutOfMemoryError:
            raise ModelUnavailableError(
                "The model is out of memory. Lower --concurrency."
            ) from None
        return [next(replies[prefix]) for prefix, _ in prompts]

    def _generate(self, prefix: Tokens, rests: list[Tokens]) -> list[list[int]]:
        width, pad = max(map(len, rests)), self._ends[0]
        rows = [[*prefix, *[pad] * (width - len(rest)), *rest] for rest in rests]
        mask = [[1] * len(prefix) + [0] * (width - len(rest)) + [1] * len(rest) for rest in rests]
        arguments: dict[str, Any] = {"max_new_tokens": self._max_tokens}
        if temperature := self.settings.temperature:
            arguments |= {"do_sample": True, "temperature": temperature}
        elif temperature == 0:
            arguments["do_sample"] = False
        if prefix:
            arguments["cache"] = cache = copy.deepcopy(self._cache_of(prefix))
            cache.batch_repeat_interleave(len(rests))
        output = self._model.generate(
            torch.tensor(rows, device=self._model.device),
            attention_mask=torch.tensor(mask, device=self._model.device),
            eos_token_id=self._ends,
            pad_token_id=pad,
            stopping_criteria=[lambda *_, **__: self._closed],
            tokenizer=self._tokenizer,
            **arguments | self.settings.extra,
        )
        replies: list[list[int]] = output[:, len(prefix) + width :].tolist()
        return replies


def _shared(one: Tokens, other: Tokens) -> Tokens:
    pairs = enumerate(zip(one, other, strict=False))
    return one[: next((at for at, (a, b) in pairs if a != b), len(other))]
