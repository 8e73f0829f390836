import pytest

from khata.core.errors import UsageError
from khata.core.registry import select
from khata.training.recipe import BUILT_IN, load_recipe


@pytest.mark.parametrize("path", sorted(BUILT_IN.iterdir()), ids=lambda path: path.stem)
def test_built_in_recipes_load_and_name_real_tasks(path):
    assert all(select(stage.tasks) for stage in load_recipe(path.stem).stages)


def test_settings_can_be_changed_for_one_stage_or_all():
    changes = {"seed": 3, "stages.steps": 2, "warm-up.steps": 5, "options.min_dscr": 1.1}
    recipe = load_recipe("cpu-small", changes)
    assert [stage.steps for stage in recipe.stages][:2] == [5, 2]
    assert (recipe.seed, recipe.options) == (3, {"brief": True, "min_dscr": 1.1})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nowhere.steps": 1}, "The stages are: warm-up"),
        ({"warm-up.step": 1}, "step: unknown name"),
        ({"warm-up.steps": 0}, "greater than 0"),
        ({"warm-up.name": "../up"}, "name: String should match"),
        ({"stages.name": "same"}, "a name of its own"),
        ({"offline-1.generations": 7}, "a multiple of generations"),
        ({"offline-1.learning_rate": "nan"}, "finite"),
        ({"model": None}, "name one to train"),
        ({"max_reply": 10**6}, "less than max_length"),
    ],
)
def test_a_bad_setting_is_named(changes, message):
    with pytest.raises(UsageError, match=message):
        load_recipe("cpu-small", changes)


@pytest.mark.parametrize("content", [b"model = ", b"\xff\xfe", b"", b"a = " + b"[" * 5000])
def test_a_bad_file_is_named(tmp_path, content):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(UsageError, match=r"mine\.toml"):
        load_recipe(str(tmp_path / "mine.toml"))


def test_an_unknown_recipe_lists_the_built_in_ones():
    with pytest.raises(UsageError, match="cpu-small, gpu-7b, ppo"):
        load_recipe("cpu-tiny")
