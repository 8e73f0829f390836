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
    """A tiny model that gets credit's format right about half of the time."""
    from support.recipes import recipe, stage

    from khata.training.run import train

    warm_up = stage("sft", steps=150, learning_rate=1e-2, format_only=True, save_every=1000)
    return str(train(recipe(random_folder, warm_up), tmp_path_factory.mktemp("warm"), say=str))
