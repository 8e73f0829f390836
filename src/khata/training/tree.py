"""Reading each shared prefix once.

The replies of a group share their prompt, all prompts share the instructions, and many replies
begin alike. So a batch is laid out as a tree in one row, where a token attends to its ancestors
alone. The results are those of the separate sequences.
"""

from collections.abc import Collection, Sequence
from typing import Any

import torch
import transformers
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from khata.agents.cache import attends_to_everything, roomy_cache

_MOST_PROMPT_NODES = 4096
"""The mask grows with the square of a tree's size, so sampling starts another after these."""
_BLOCK = 96
"""Nodes that attend together, to those that any of them can see."""
_ATTENTION = "khata_tree"


def prepare(model: Any) -> bool:
    """Make `model` ready to read trees, and say whether it can."""
    if not attends_to_everything(model):
        return False
    if model.config._attn_implementation == "sdpa":
        model.set_attn_implementation(_ATTENTION)
    return bool(model.config._attn_implementation == _ATTENTION)


def _attend(
    module: Any, query: Any, key: Any, value: Any, mask: Any, **more: Any
) -> tuple[torch.Tensor, None]:
    """A node sees one path of the tree, so plain attention would spend its time on the mask."""
    outputs = []
    for queries, rows in zip(query.split(_BLOCK, 2), mask.split(_BLOCK, 2), strict=True):
        seen = rows[0, 0].any(0).nonzero()[:, 0]
        keys, values = key.index_select(2, seen), value.index_select(2, seen)
        output, _ = sdpa_attention_forward(module, queries, keys, values, rows[..., seen], **more)
        outputs.append(output)
    return torch.cat(outputs, 1), None


transformers.AttentionInterface.register(_ATTENTION, _attend)


class Tree:
    def __init__(self) -> None:
        self._nodes: dict[tuple[int, int], int] = {}
        self._tokens: list[int] = []
        self._depths: list[int] = []
        self._ancestors: list[int] = []
        """For each node, a bit for itself and for each node above it."""

    def __len__(self) -> int:
        return len(self._tokens)

    def add(self, tokens: Sequence[int], parent: int = -1) -> list[int]:
        """The node of each token, on a path that starts below `parent`."""
        path = []
        for token in tokens:
            node = self._nodes.setdefault((parent, token), len(self))
            if node == len(self):
                self._tokens.append(token)
                self._depths.append(0 if parent < 0 else self._depths[parent] + 1)
                self._ancestors.append(1 << node | (0 if parent < 0 else self._ancestors[parent]))
            path.append(parent := node)
        return path

    def logits(self, model: Any, nodes: Sequence[int], cache: Any = None) -> torch.Tensor:
        """What follows each of `nodes`. Only the nodes that `cache` lacks are read."""
        start = 0 if cache is None else cache.get_seq_length()
        width, device = (len(self) + 7) // 8, next(model.parameters()).device
        rows = bytearray().join(bits.to_bytes(width, "little") for bits in self._ancestors[start:])
        packed = torch.frombuffer(rows, dtype=torch.uint8).to(device).view(-1, width, 1)
        seen = (packed >> torch.arange(8, dtype=torch.uint8, device=device) & 1).flatten(1).bool()
        output = model(
            input_ids=torch.tensor([self._tokens[start:]], device=device),
            position_ids=torch.tensor([self._depths[start:]], device=device),
            attention_mask=seen[None, None, :, : len(self)],
            logits_to_keep=torch.tensor(nodes, device=device) - start,
            cache=cache,
            use_cache=cache is not None,
        )
        logits: torch.Tensor = output.logits[0].float()
        return logits


def token_scores(
    model: Any, ids: torch.Tensor, real: torch.Tensor, scored: torch.Tensor, temperature: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """The log-probability of each `scored` token of a padded batch, and the entropy at its place.
    Both are 0 elsewhere. A sequence's first token cannot be scored."""
    tree, parents = Tree(), []
    reads = [row[kept][:-1].tolist() for row, kept in zip(ids.cpu(), real.cpu(), strict=True)]
    for read in sorted(reads):  # so that neighbours in the row have the same ancestors
        tree.add(read)
    for read, kept, wanted in zip(reads, real.cpu(), scored.cpu(), strict=True):
        path = tree.add(read)
        parents += [n for n, want in zip(path, wanted[kept][1:].tolist(), strict=True) if want]
    nodes, which = torch.unique(torch.tensor(parents), return_inverse=True)
    spread = (tree.logits(model, nodes.tolist()) / temperature).log_softmax(-1)
    which = which.to(ids.device)
    with torch.no_grad():
        entropy = -(spread.exp() * spread).sum(-1)
    blank = spread.new_zeros(ids.shape)
    log_probs = blank.masked_scatter(scored, spread[which, ids[scored]])
    return log_probs, blank.masked_scatter(scored, entropy[which])


@torch.no_grad()
def sample(
    model: Any,
    prompts: Sequence[list[int]],
    temperature: float,
    most: int,
    ends: Collection[int],
) -> list[list[int]]:
    """A reply to each prompt, each drawn independently, up to and with its end token."""
    replies: list[list[int]] = [[] for _ in prompts]
    waiting = sorted(range(len(prompts)), key=lambda index: prompts[index], reverse=True)
    while waiting:
        tree, cache = Tree(), roomy_cache()
        tips: dict[int, int] = {}
        last: list[int] = []
        while waiting and (len(tree) < _MOST_PROMPT_NODES or prompts[waiting[-1]] == last):
            last = prompts[index := waiting.pop()]
            tips[index] = tree.add(last)[-1]
        while tips:
            # A reply can run along another's prompt, whose nodes were read without their logits.
            read = cache.get_seq_length()
            if any(node < read for node in tips.values()):
                cache = roomy_cache()
            nodes = sorted(set(tips.values()))
            bounds = (tree.logits(model, nodes, cache) / temperature).softmax(-1).cumsum(-1)
            known = dict(zip(nodes, bounds, strict=True))
            draws = torch.rand(len(tips), device=bounds.device)
            for (index, node), draw in zip(list(tips.items()), draws, strict=True):
                token = int(torch.searchsorted(known[node], draw * known[node][-1]))
                replies[index].append(token)
                if token in ends or len(replies[index]) == most:
                    del tips[index]
                else:
                    (tips[index],) = tree.add([token], node)
    return replies
