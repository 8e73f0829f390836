import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import coins
from support.pages import MARKUP, Page

import khata
from khata.core.agent import GiveUp, Turn, play
from khata.core.views import number, rupees, spoken


def draw_everything(env, turns):
    """Each scene while `turns` are played, then all that is drawn after the end."""
    seen = []
    for turn in turns:
        seen.append(turn)
        if not env.done and (len(seen) < 12 or len(seen) % 20 == 0):
            yield from (env.views().scene(seen, env.state(), playable) for playable in (0, 1))
    yield env.views().review(env, seen)
    yield from env.views().headings(env)
    if overview := env.views().overview():
        overview.add(env, 0)
        yield overview.draw()


def scripted(env, actions):
    yield Turn(None, env.reset(1, "dev"))
    for action in itertools.takewhile(lambda _: not env.done, actions):
        yield Turn(action, env.step(action))
    if not env.done:
        yield Turn(GiveUp("enough"), env.settle())


@pytest.mark.parametrize("task", khata.tasks())
def test_the_play_of_every_built_in_agent_can_be_drawn(task):
    env = khata.make(task)
    for rung in env.ladder().rungs:
        turns = play(env, rung.agent(env), 0, "dev")
        if rung.role == "probe":
            turns = list(turns)  # only the end: the others' scenes are much the same
        assert all(str(part).strip() for part in draw_everything(env, turns)), rung.name


@pytest.mark.parametrize("task", ["credit/task3", "dispute/chain", "investigation/task_expert"])
@settings(max_examples=15)
@given(data=st.data())
def test_whatever_is_put_in_the_forms_stays_text(task, data):
    env = khata.make(task)
    values = st.sampled_from([MARKUP, "", "REJECT", "payment_denial", "2026-01-05", "7", "\ud83d"])
    forms = st.one_of(
        st.fixed_dictionaries(
            {"tool_name": st.just([name])}
            | {field: st.lists(values, min_size=1, max_size=1) for field in tool.parameters}
        )
        for name, tool in env.toolbox.items()
    )
    actions = data.draw(st.lists(forms.map(env.views().action) | values, max_size=10))
    assert all(Page(part).is_inert() for part in draw_everything(env, scripted(env, actions)))


@pytest.mark.parametrize("task", khata.tasks())
def test_a_scene_comes_from_observations_alone(task):
    env, other = khata.make(task), khata.make(task)
    agent = env.ladder().rung("reference").agent(env)
    turns = [next(play(env, agent, 5, "dev"))]
    drawn = [one.views().scene(turns, env.state(), True) for one in (env, other)]
    assert drawn[0] == drawn[1]  # `other` has no episode, so there is no truth in it


def test_an_environment_with_no_views_gets_forms_for_its_tools():
    env = coins.CoinEnv(coins.SUITE.tasks[0])
    turns = [Turn(None, env.reset(0))]
    page = Page(env.views().scene(turns, env.state(), playable=True))
    assert [option["value"] for option in page.all("option")] == ["heads", "tails"]
    assert not Page(env.views().scene(turns, env.state(), playable=False)).all("form")
    action = env.views().action({"tool_name": ["call"], "side": ["heads"], "note": [" "], "x": []})
    assert action == {"tool_name": "call", "arguments": {"side": "heads"}}
    env.settle()
    assert " ".join(env.truth()["coins"]) in Page(env.views().review(env, turns)).text


@pytest.mark.parametrize(
    ("amount", "short", "text"),
    [
        (1234567, False, "₹12,34,567"),
        (10616.07, False, "₹10,616.07"),
        (99_999.4, True, "₹99,999"),
        (250_000, True, "₹2.50 lakh"),
        (-41_391_998, True, "−₹4.14 crore"),
    ],
)
def test_rupees(amount, short, text):
    assert rupees(amount, short) == text


def test_a_number_that_rounds_to_zero_has_no_sign():
    assert [number(-0.0001), number(-0.5), number(None)] == ["0.000", "−0.500", "–"]


@pytest.mark.parametrize(
    ("action", "text"),
    [
        ("plain words", "plain words"),
        ({"decision": 2}, '{"decision": 2}'),
        ({"tool_name": "f", "arguments": '{"a": "x\\ny", "b": [1]}'}, 'f(a="x\ny", b=[1])'),
        ({"tool_name": "f", "arguments": '{"a": '}, 'f({"a": )'),
        ({"tool_name": "f", "arguments": [1]}, "f([1])"),
    ],
)
def test_actions_are_written_out(action, text):
    assert spoken(action) == text
