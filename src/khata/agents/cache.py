"""A store of attention's keys and values that a new token is written into, not copied with."""

from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer

_SPARE_TOKENS = 64


def attends_to_everything(model: Any) -> bool:
    """Sliding windows and recurrent layers go by a token's place in the row, and not by the mask,
    so such a model can share no prefix."""
    return all(type(layer) is DynamicLayer for layer in DynamicCache(config=model.config).layers)


def roomy_cache() -> Cache:
    """For a model that attends to everything, when no gradient is wanted."""
    return Cache(layer_class_to_replicate=_RoomyLayer)


class _RoomyLayer(DynamicLayer):  # type: ignore[no-untyped-call]
    """Transformers' layer copies all that it holds for each token, which can be half of a batch's
    time on a CPU. Its static one makes every token attend over the longest reply."""

    _room: tuple[torch.Tensor, ...] = ()
    _shown: torch.Tensor | None = None

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.get_seq_length()
        end = start + key_states.shape[-2]
        # Repeating, reordering or cropping the rows puts other tensors in `keys` and `values`.
        if not start or self.keys is not self._shown or end > self._room[0].shape[-2]:
            held = super().update(key_states, value_states)
            self._room = tuple(torch.nn.functional.pad(t, (0, 0, 0, _SPARE_TOKENS)) for t in held)
        else:
            self._room[0][..., start:end, :] = key_states
            self._room[1][..., start:end, :] = value_states
        keys, values = (room[..., :end, :] for room in self._room)
        self.keys, self.values, self._shown = keys, values, keys
        return keys, values
