"""Who holds which episode, how many there may be, and when an idle one expires."""

import secrets
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from khata.core.validation import clip
from khata.server.episode import Episode
from khata.server.settings import Settings
from khata.server.wire import Refusal, ResetRequest


@dataclass(slots=True, eq=False)
class Seat:
    """A place for one episode at a time. Its key is an `episode_id` or a `session_id`."""

    key: str
    episode: Episode | None = None
    session: bool = False
    """A session keeps its seat between episodes, until it is closed."""
    first_reset: ResetRequest | None = None
    """What to start if a tool is called before any reset."""
    sockets: int = 0
    used: float = 0.0

    def playing(self) -> Episode:
        if self.episode is None:
            raise Refusal(
                409,
                "No episode has started here. Send a reset first. If the socket was dropped"
                " and opened again, its episode is lost.",
            )
        return self.episode


def new_key() -> str:
    return secrets.token_hex(16)


class Store:
    """Live seats are never evicted. As many finished episodes again are kept for their results,
    and the oldest of those make room. Only the event loop's thread may use a store."""

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings = settings
        self._clock = clock
        self._live: OrderedDict[str, Seat] = OrderedDict()  # both in order of last use
        self._ended: OrderedDict[str, Seat] = OrderedDict()
        self._unnamed: set[str] = set()
        self._latest: str | None = None

    def __len__(self) -> int:
        self._expire()
        return len(self._live)

    def find(self, key: str | None) -> Seat:
        """The seat with this key or, with none, that of the one episode opened without an id."""
        if key is None:
            key = self._only_unnamed()
        seats = self._live if key in self._live else self._ended
        seat, now = seats.get(key), self._clock()
        if seat is None or (now - seat.used > self._settings.idle_seconds and not seat.sockets):
            raise Refusal(404, f"No episode has the id '{clip(key)}'. It may have expired.")
        seat.used = now
        seats.move_to_end(key)
        return seat

    def require_room(self, key: str | None) -> None:
        replaces = key in self._live or (self._settings.single_client and self._unnamed and not key)
        if not replaces and len(self) >= self._settings.max_episodes:
            raise Refusal(
                503,
                f"The server is full, with {len(self)} unfinished episodes. Finish or close one,"
                " wait for an idle one to expire, or raise --max-episodes.",
            )

    def open_session(self) -> Seat:
        key = new_key()
        self.require_room(key)
        self._live[key] = seat = Seat(key, session=True, used=self._clock())
        return seat

    def seat(self, key: str, episode: Episode, *, unnamed: bool = False) -> None:
        """Start `episode` under `key`, in place of any that was there. See `require_room`."""
        seat = self._live.pop(key, None) or self._ended.pop(key, None) or Seat(key)
        seat.episode, seat.used = episode, self._clock()
        self._live[key] = seat
        self._unnamed.discard(key)
        if self._settings.single_client and not seat.session:
            self._latest = key
            while unnamed and self._unnamed:
                self.close(self._unnamed.pop())
        if unnamed:
            self._unnamed.add(key)

    def retire(self, seat: Seat) -> None:
        """Free the seat, if its episode is over."""
        if seat.session or not seat.playing().over or self._live.get(seat.key) is not seat:
            return
        if seat.key in self._unnamed and not self._settings.single_client:
            self._latest = seat.key
        self.close(seat.key)
        self._ended[seat.key] = seat
        if len(self._ended) > self._settings.max_episodes:
            self._ended.popitem(last=False)

    def leave(self, seat: Seat, *, close: bool) -> None:
        """A socket has gone. A seat that outlives it is idle only from now on."""
        if close:
            self.close(seat.key)
        elif self._live.get(seat.key) is seat:
            self.find(seat.key)
        seat.sockets -= 1

    def close(self, key: str) -> None:
        self._live.pop(key, None)
        self._ended.pop(key, None)
        self._unnamed.discard(key)

    def _only_unnamed(self) -> str:
        self._expire()
        if self._settings.single_client and self._latest:
            return self._latest
        if len(self._unnamed) > 1:
            raise Refusal(
                409,
                f"{len(self._unnamed)} unfinished episodes were opened without an id. Send the"
                ' "episode_id" from your reset\'s observation with each request, or start the'
                " server with --single-client.",
            )
        if self._unnamed:
            return next(iter(self._unnamed))
        if self._latest and self._latest in self._ended:
            return self._latest
        raise Refusal(404, 'No episode was opened without an id. Reset, or send an "episode_id".')

    def _expire(self) -> None:
        now = self._clock()
        for seats in (self._live, self._ended):
            while seats:
                oldest = next(iter(seats.values()))
                if now - oldest.used <= self._settings.idle_seconds:
                    break
                if oldest.sockets:
                    self.find(oldest.key)
                else:
                    self.close(oldest.key)
