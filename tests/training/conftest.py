import pytest


@pytest.fixture(scope="session")
def tokenizer():
    from support.random_model import fitted_tokenizer

    return fitted_tokenizer()


@pytest.fixture(scope="session")
def random_folder(tmp_path_factory, tokenizer):
    from support.random_model import random_model, save

    return save(tmp_path_factory.mktemp("random"), random_model(len(tokenizer)), tokenizer)


@pytest.fixture(scope="session")
def warm_folder(tmp_path_factory, random_folder):
    """A tiny model that has learned credit's format and decides at random."""
    from support.recipes import recipe, stage

    from khata.training.run import train

    quick = {"optimizer": "muon", "learning_rate": 3e-2, "save_every": 1000}
    warm_up = stage("sft", tasks=["credit"], steps=450, format_only=True, **quick)
    return str(train(recipe(random_folder, warm_up), tmp_path_factory.mktemp("warm"), say=str))
