import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from khata.core.errors import ActionError
from khata.core.replies import MAX_REPLY_CHARS, drop_thinking, read_reply
from khata.core.tools import Call

TOOLS = ("look_up", "submit")
plain_text = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="<["))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | plain_text,
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=5,
)
arguments = st.dictionaries(st.sampled_from(["a", "reason", "page"]), values)
fragments = st.sampled_from(
    ["submit(", "look_up", "(", ")", "{", "}", "[", '"', "'", '"""', "\\", "\n", ",", ":", "=", "a",
     '"name"', '"function"', '"tool_calls"', "<think>", "</think>", "<tool_call>", "\0", "\ud800",
     "1e999", "-", "**", "9" * 5000]
)  # fmt: skip


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("<think>no</think>yes", "yes"),
        ("no</think>yes", "yes"),
        ("yes<think>no", "yes"),
        ("a<THINKING>no</THINKING>b<think>no</think>c", "a\nb\nc"),
        ("[THINK]no[/THINK]yes", "yes"),
        ("<think>no<think>no</think>no</think>yes", "yes"),
    ],
)
def test_thinking_is_dropped(text, kept):
    assert drop_thinking(text) == kept


@pytest.mark.parametrize(
    "text",
    [
        'look_up(a="x")',
        "I will check.\n```python\nresult = tools.look_up(a = 'x')\n```",
        "LOOK_UP(a=x)",
        'look_up({"a": "x"})',
        '{"name": "look_up", "arguments": {"a": "x"}}',
        '<tool_call>\n{"name": "look_up", "arguments": {"a": "x"}}\n</tool_call>',
        '[TOOL_CALLS] [{"name": "look_up", "parameters": {"a": "x"}}]',
        '{"tool_name": "look_up", "a": "x"}',
        "{'tool_name': 'look_up', 'arguments': {'a': 'x'},}",
        '{"tool_calls": [{"function": {"name": "look_up", "arguments": {"a": "x"}}}]}',
    ],
)
def test_each_spelling_of_a_call_reads_alike(text):
    assert read_reply(text, TOOLS).calls == [Call("look_up", {"a": "x"})]


@pytest.mark.parametrize(
    "reason",
    ["the firm's cover (1.1x)", "the directors' firms", 'a "sound" firm', "two\nlines", "a \\d b"],
)
@pytest.mark.parametrize("quote", ["'", '"'])
def test_quotes_and_line_breaks_that_a_model_left_bare(reason, quote):
    reply = read_reply(f"submit({quote}x{quote}, {quote}{reason}{quote})", TOOLS)
    assert reply.calls == [Call("submit", {}, ("x", reason))]


def test_a_call_quoted_inside_another_is_only_text():
    reply = read_reply('submit(reason="look_up(a=1) showed nothing")', TOOLS)
    assert [call.name for call in reply.calls] == ["submit"]


def test_code_in_a_call_is_never_run(tmp_path):
    target = tmp_path / "made"
    reply = read_reply(f"submit(open({str(target)!r}, 'w'))", TOOLS)
    assert (reply.calls, reply.unreadable, target.exists()) == ([], ["submit"], False)


def test_an_unreadable_call_is_forgotten_once_it_is_made_properly():
    assert read_reply("submit(a b) then submit('x')", TOOLS).unreadable == []
    assert read_reply("submit('x') then submit('y", TOOLS).unreadable == ["submit"]


def test_limits_of_size_and_nesting():
    with pytest.raises(ActionError, match="limit"):
        read_reply("x" * (MAX_REPLY_CHARS + 1), TOOLS)
    assert read_reply("submit(" + "[" * 5000 + "]" * 5000 + ")", TOOLS).unreadable == ["submit"]


@given(arguments, st.sampled_from(["", "Let me see.\n", "<think>submit('no')</think>"]))
def test_any_call_survives_being_written_as_python_or_json(named, preamble):
    python = "look_up(" + ", ".join(f"{key}={value!r}" for key, value in named.items()) + ")"
    for written in (python, json.dumps({"name": "look_up", "arguments": named})):
        assert read_reply(preamble + written, TOOLS).calls == [Call("look_up", named)]


@given(st.lists(fragments, max_size=25).map("".join) | st.text())
def test_no_text_raises_or_conjures_a_call(text):
    reply = read_reply(text, TOOLS)
    assert all(name in text.lower() for name in reply.unreadable)
    assert all(isinstance(found, dict) for found in reply.objects)


plain_arguments = st.lists(
    st.tuples(
        st.sampled_from(["", "", "a=", "page = ", "in=", "\n"]),
        st.sampled_from(
            ['"x"', "'a \"b\"'", '""', '"two\nlines"', "'it's'", "0", "12", "07", '"\0"']
        ),
    ).map("".join),
    min_size=1,
    max_size=3,
)


@given(plain_arguments)
def test_a_plain_call_reads_as_it_would_through_pythons_parser(written):
    # The closing comma means nothing to Python, and only the full reader takes it.
    plain, full = (read_reply(f"submit({', '.join(written)}{end}", TOOLS) for end in (")", ",)"))
    assert (plain.calls, plain.unreadable) == (full.calls, full.unreadable)
