import pytest
from support.servers import serving, serving_coins


@pytest.fixture(scope="session")
def khata_server():
    """Every real environment. Tests that share it name their episodes."""
    with serving() as server:
        yield server


@pytest.fixture(scope="session")
def coin_server():
    with serving_coins() as server:
        yield server


@pytest.fixture
def own_server():
    with serving_coins(max_episodes=4) as server:
        yield server
