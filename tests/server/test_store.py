import pytest
from support import coins

from khata.core.seeds import case_id
from khata.server.episode import Episode
from khata.server.settings import Settings
from khata.server.store import Store
from khata.server.wire import Refusal

TASK = coins.SUITE.tasks[0]


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(clock):
    return Store(Settings(max_episodes=2, idle_seconds=10), clock)


def start(store, key, **how):
    store.require_room(key)
    store.seat(key, Episode(key, coins.CoinEnv(TASK), case_id(TASK, "dev", 0), None), **how)
    return store.find(key)


def status(attempt, *arguments):
    with pytest.raises(Refusal) as refusal:
        attempt(*arguments)
    return refusal.value.status


def test_an_idle_episode_expires_and_a_used_one_does_not(store, clock):
    start(store, "used")
    start(store, "idle")
    clock.now = 9
    store.find("used")
    assert status(start, store, "new") == 503
    clock.now = 11
    assert status(store.find, "idle") == 404
    start(store, "new")
    assert store.find("used").episode.id == "used"


def test_an_expired_episode_no_longer_competes_for_requests_without_an_id(store, clock):
    start(store, "abandoned", unnamed=True)
    clock.now = 5
    start(store, "mine", unnamed=True)
    assert status(store.find, None) == 409
    clock.now = 11
    assert store.find(None).key == "mine"


def test_a_seat_with_a_socket_is_idle_only_once_the_socket_has_gone(store, clock):
    seat = store.open_session()
    seat.sockets += 1
    clock.now = 100
    assert len(store) == 1
    clock.now = 200
    store.leave(seat, close=False)
    clock.now = 209
    assert len(store) == 1
    clock.now = 211
    assert len(store) == 0


def test_only_the_latest_finished_episodes_are_kept(store):
    for key in "abc":
        seat = start(store, key)
        seat.episode.env.settle()
        store.retire(seat)
    assert status(store.find, "a") == 404
    assert [store.find(key).episode.over for key in "bc"] == [True, True]
