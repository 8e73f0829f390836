"""A batch read as a tree gives the results of its separate sequences."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.slow

Tokens = st.lists(st.integers(2, 4), min_size=2, max_size=8)


@pytest.fixture(scope="module")
def models():
    from support.random_model import random_model

    from khata.training import tree

    plain, shared = (random_model(6, initializer_range=0.2).eval() for _ in range(2))
    assert tree.prepare(shared)
    return plain, shared


@settings(max_examples=25)
@given(st.lists(Tokens, min_size=1, max_size=6), st.sampled_from([0, 150]))
def test_scores_and_gradients_match(models, endings, opening):
    import torch
    from torch.nn.utils.rnn import pad_sequence

    from khata.training import tree

    plain, shared = models
    rows = [torch.tensor([5] * opening + ending) for ending in endings]
    ids = pad_sequence(rows, batch_first=True, padding_side="left")
    scored = ids > 0
    scored[:, :-1] = False
    got, entropy = tree.token_scores(shared, ids, ids > 0, scored, 0.7)
    logits = torch.stack([plain(row[None]).logits[0, -2] for row in rows])
    spread = torch.distributions.Categorical(logits=logits / 0.7)
    wanted = spread.log_prob(ids[:, -1])
    torch.testing.assert_close(got.sum(1), wanted, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(entropy.sum(1), spread.entropy(), atol=1e-4, rtol=1e-4)
    (one,) = torch.autograd.grad(got.sum(), shared.get_input_embeddings().weight)
    (other,) = torch.autograd.grad(wanted.sum(), plain.get_input_embeddings().weight)
    torch.testing.assert_close(one, other, atol=1e-3, rtol=1e-3)


def test_replies_are_drawn_independently_from_the_models_distribution(models):
    import torch

    from khata.training import tree

    plain, shared = models
    torch.manual_seed(0)
    prompts = [[2, 3], [2, 3, 4, 4], [5]]  # a reply to the first can run along the second
    replies = tree.sample(shared, prompts * 3000, 2.0, 2, {1})
    for at, prompt in enumerate(prompts):
        for reply, count in Counter(map(tuple, replies[at::3])).items():
            assert reply == (1,) or (len(reply) == 2 and reply[0] != 1)
            logits = plain(torch.tensor([[*prompt, *reply]])).logits[0, len(prompt) - 1 : -1]
            chance = (logits / 2.0).softmax(-1)[range(len(reply)), reply].prod().item()
            assert count / 3000 == pytest.approx(chance, abs=0.035)


def test_long_prompts_spread_over_several_trees(models):
    import torch

    from khata.training import tree

    plain, shared = models
    prompts = torch.randint(2, 6, (7, 1000), generator=torch.Generator().manual_seed(0))
    likeliest = plain(prompts).logits[:, -1].argmax(-1, keepdim=True).tolist()
    assert tree.sample(shared, prompts.tolist(), 1e-4, 1, {1}) == likeliest
