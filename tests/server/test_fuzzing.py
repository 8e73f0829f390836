import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.servers import serving

from khata.core.registry import suites

pytestmark = pytest.mark.slow

MODES = [schemathesis.GenerationMode.POSITIVE, schemathesis.GenerationMode.NEGATIVE]


@pytest.mark.parametrize("name", list(suites()))
def test_schemathesis_finds_no_server_error(name):
    """With a single client, a request that names no episode still reaches a live one."""
    with serving(environment=name, single_client=True) as server:
        schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
        operations = [result.ok() for result in schema.get_all_operations()]
        played = []
        for operation in operations:

            @settings(max_examples=60, suppress_health_check=list(HealthCheck))
            @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in MODES))
            def no_server_error(case):
                server.ok("/reset")
                status = case.call().status_code
                played.append((case.path, status))
                assert status < 500

            no_server_error()
    assert {("/step", 200), ("/step", 422), ("/reset", 200), ("/mcp", 200)} <= set(played)
