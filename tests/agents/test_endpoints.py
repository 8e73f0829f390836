"""Settings are only resolved here. No request is made."""

import pytest

from khata.agents.endpoints import checked_url, endpoint_from_environment, key_variable, read_key
from khata.core.errors import UsageError

KEYS = {"HF_TOKEN": "hf", "OPENAI_API_KEY": "openai"}


def test_agent_llm_defaults_to_the_router_and_the_command_line_comes_first():
    environ = {"MODEL_NAME": "m"}
    assert endpoint_from_environment(None, None, environ) == (
        "m",
        "https://router.huggingface.co/v1",
    )
    environ["API_BASE_URL"] = "http://a.example/v1"
    assert endpoint_from_environment(None, None, environ) == ("m", "http://a.example/v1")
    assert endpoint_from_environment("n", "http://b.example", environ) == ("n", "http://b.example")
    with pytest.raises(UsageError, match="MODEL_NAME"):
        endpoint_from_environment(None, None, {})


@pytest.mark.parametrize(
    ("url", "environ", "key"),
    [
        ("https://router.huggingface.co/v1", KEYS, "hf"),
        ("https://router.huggingface.co/v1", {"OPENAI_API_KEY": "openai"}, None),
        ("http://router.huggingface.co/v1", KEYS, None),
        ("https://huggingface.co.example/v1", {"HF_TOKEN": "hf"}, None),
        ("https://api.openai.com/v1", KEYS, "openai"),
        ("http://localhost:8000/v1", KEYS, "openai"),
        ("https://a.example/v1", KEYS, None),
        ("https://api.openai.com.example/v1", KEYS, None),
        ("https://a.example/v1", KEYS | {"OPENAI_BASE_URL": "https://a.example/v1"}, "openai"),
        ("http://a.example/v1", KEYS | {"API_BASE_URL": "http://a.example/v1/"}, "hf"),
        ("http://b.example/v1", {"HF_TOKEN": "hf", "API_BASE_URL": "http://a.example/v1"}, None),
        ("http://a.example/v1", KEYS | {"KHATA_API_KEY": " own\n"}, "own"),
    ],
)
def test_a_key_goes_only_where_it_belongs(url, environ, key):
    variable = key_variable(url, environ)
    assert (variable and read_key(variable, environ)) == key


def test_a_malformed_key_is_refused_without_being_shown():
    with pytest.raises(UsageError, match="KHATA_API_KEY") as refusal:
        read_key("KHATA_API_KEY", {"KHATA_API_KEY": "secret\nword"})
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "url", ["a.example:80", "http://", "http://a:port", "http://u:secret@a", "http://a?key=secret"]
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(UsageError) as refusal:
        checked_url(url)
    assert "secret" not in str(refusal.value)
