"""A person plays: plain forms, over the same episodes and limits as any other client."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from khata.agents.reflection import count_lessons
from khata.core.agent import Turn, play
from khata.core.views import Form
from khata.evaluation.environments import without_judge
from khata.evaluation.pages.episode import Replayed, draw_episode
from khata.server.episode import Episode
from khata.server.service import Service
from khata.server.store import Seat, new_key
from khata.server.web.site import Site
from khata.server.wire import Refusal, ResetRequest, parse

_MOST_FIELDS = 100
_MOST_CHARACTERS = 25_000  # an episode keeps every action for its transcript


def add_play_pages(site: Site, services: Mapping[str, Service]) -> None:
    def service_of(environment: str) -> Service:
        if environment not in services:
            raise Refusal(404, f"The environments here are: {', '.join(services)}.")
        return services[environment]

    @site.router.get("/")
    @site.router.get("/web")
    async def home() -> Response:
        return site.page("home.html", services=services.values())

    @site.router.post("/web/play")
    async def start(request: Request) -> Response:
        form = await _form(request)
        task, seed = _one(form, "task"), _one(form, "seed").strip()
        if seed and not (seed.isascii() and seed.isdigit() and len(seed) <= 20):
            raise Refusal(422, "A seed must be a whole number from 0 to 2**64 - 1.")
        service = service_of(task.partition("/")[0])
        fields = {"episode_id": new_key(), "task_id": task, "seed": int(seed) if seed else None}
        episode = service.reset(parse(ResetRequest, fields))
        episode.keep_turns()
        return RedirectResponse(f"/web/play/{service.suite.name}/{episode.id}", 303)

    @site.router.get("/web/play/{environment}/{key}")
    async def show(environment: str, key: str) -> Response:
        service = service_of(environment)
        episode, turns = _played_here(service.store.find(key))
        state = await episode.state()
        if episode.over:
            return await run_in_threadpool(_ending, site, service, episode, list(turns))
        return await run_in_threadpool(_scene, site, episode, list(turns), state)

    @site.router.post("/web/play/{environment}/{key}")
    async def act(environment: str, key: str, request: Request) -> Response:
        form = await _form(request)
        service = service_of(environment)
        seat = service.store.find(key)
        episode, turns = _played_here(seat)
        # A double click, or a form from an old tab, must not decide a case that nobody has seen.
        if not episode.over and _one(form, "turn") == str(len(turns)):
            request_id = f"page-{len(turns)}"
            if "settle" in form:
                await service.settle(seat, request_id)
            else:
                await service.step(seat, episode.env.views().action(form), request_id)
        return RedirectResponse(request.url.path, 303)


async def _form(request: Request) -> Form:
    body = (await request.body()).decode(errors="replace")
    try:
        form = parse_qs(body, keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise Refusal(422, f"The form has over {_MOST_FIELDS} fields.") from None
    if sum(len(value) for values in form.values() for value in values) > _MOST_CHARACTERS:
        raise Refusal(413, f"The form has over {_MOST_CHARACTERS:,} characters.")
    return form


def _one(form: Form, name: str) -> str:
    return next(iter(form.get(name, ())), "")


def _played_here(seat: Seat) -> tuple[Episode, list[Turn]]:
    if seat.episode is None or seat.episode.turns is None:
        raise Refusal(404, "That episode was not started in these pages.")
    return seat.episode, seat.episode.turns


def _scene(site: Site, episode: Episode, turns: list[Turn], state: dict[str, Any]) -> Response:
    views = episode.env.views()
    return site.page(
        "play.html",
        [views],
        task=episode.env.task,
        instructions=episode.env.instructions,
        turn=len(turns),
        error=turns[-1].obs.error,
        scene=views.scene(turns, state, playable=True),
    )


def _ending(site: Site, service: Service, episode: Episode, turns: list[Turn]) -> Response:
    result, env = episode.result(), episode.env
    reference = _reference(service, episode, result["seed"], result["split"])
    return site.page(
        "ending.html",
        [env.views()],
        task=env.task,
        result=result,
        lessons=count_lessons(env.lessons()),
        yours=draw_episode(Replayed(env, turns)),
        reference=reference and draw_episode(reference),
        reference_score=reference and reference.turns[-1].obs.score,
    )


def _reference(service: Service, episode: Episode, seed: int, split: str) -> Replayed | None:
    """The reference on the same case. It has no judge, so that opening a page spends nothing."""
    options = without_judge(service.options)
    env = type(episode.env)(episode.env.task, **options)
    rung = next((rung for rung in env.ladder().rungs if rung.role == "reference"), None)
    if rung is None:
        return None
    caveat = "" if options == service.options else "The reference was graded without the judge."
    return Replayed(env, list(play(env, rung.agent(env), seed, split)), caveat)
