import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("search", [{}, {"num_beams": 3}, {"prompt_lookup_num_tokens": 4}])
def test_the_roomy_cache_gives_the_tokens_of_the_plain_one(search):
    import torch
    from support.random_model import random_model

    from khata.agents.cache import roomy_cache

    model, prompt = random_model(50), torch.tensor([[5, 6, 7, 8, 5, 6]])
    settings = {"min_new_tokens": 150, "max_new_tokens": 150, "do_sample": False, **search}
    plain = model.generate(prompt, **settings)
    assert len(set(plain[0].tolist())) > 10
    assert model.generate(prompt, cache=roomy_cache(), **settings).tolist() == plain.tolist()
