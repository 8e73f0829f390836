"""The whole server as one ASGI app."""

import functools
from collections.abc import Awaitable, Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Receive, Scope, Send

from khata.core.errors import UsageError
from khata.core.registry import suites
from khata.core.task import Suite
from khata.server.asgi import refusal_response
from khata.server.catalog import catalog_router, health, task_rows
from khata.server.guard import Guard
from khata.server.mcp import mcp_router
from khata.server.routes import OPERATIONS, episode_router, serve_directly
from khata.server.service import Service
from khata.server.settings import Settings
from khata.server.sockets import PROTOCOLS
from khata.server.web import pages_router
from khata.server.wire import Refusal

_OPENENV_API_VERSION = "1.0.0"  # OpenEnv's validator reads its profile from this


def create_app(settings: Settings, installed: Mapping[str, Suite] | None = None) -> ASGIApp:
    """One environment at the root, or each under its own name. They are the registry's, unless
    `installed` gives others."""
    services = _services(settings, installed or suites())
    if settings.environment:
        mounts = {"": services[settings.environment]}
        root = _environment_app(mounts[""])
    else:
        mounts = {f"/{name}": service for name, service in services.items()}
        root = _index_app(services)
        for prefix, service in mounts.items():
            root.mount(prefix, _environment_app(service))
    root.include_router(pages_router(services, settings.runs))
    health_paths = {"/health", *(f"{prefix}/health" for prefix in mounts)}
    return Guard(_with_hot_routes(root, mounts), settings, health_paths)


def _services(settings: Settings, installed: Mapping[str, Suite]) -> dict[str, Service]:
    if settings.environment and settings.environment not in installed:
        names = ", ".join(installed)
        raise UsageError(f"Unknown environment {settings.environment!r}. There are: {names}.")
    names_served = [settings.environment] if settings.environment else installed
    services = {name: Service(installed[name], settings) for name in names_served}
    for option in settings.options:
        if not any(option in service.options for service in services.values()):
            raise UsageError(f"No environment served here has the option {option!r}.")
    for service in services.values():
        service.warm_up()
    return services


def _new_app(title: str, description: str) -> FastAPI:
    app: FastAPI = FastAPIOffline(  # which serves Swagger UI itself, and not from a CDN
        title=title,
        description=description,
        version=_OPENENV_API_VERSION,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )

    @app.exception_handler(Refusal)
    async def refused(request: Request, refusal: Refusal) -> Response:
        return refusal_response(refusal)

    return app


def _environment_app(service: Service) -> FastAPI:
    app = _new_app(f"Khata: {service.suite.name}", service.suite.summary)
    for router in (episode_router, catalog_router, mcp_router):
        app.include_router(router(service))
    return app


def _index_app(services: Mapping[str, Service]) -> FastAPI:
    links = ", ".join(f"[{name}]({name}/docs)" for name in services)
    app = _new_app("Khata", f"Each environment has its own routes: {links}.")
    app.get("/health")(health)

    @app.get("/info")
    async def info() -> dict[str, Any]:
        """The environments, each served under its own name."""
        return {"environments": {name: service.suite.summary for name, service in services.items()}}

    @app.get("/tasks")
    async def tasks() -> dict[str, Any]:
        """The tasks of every environment."""
        return {"tasks": [row for service in services.values() for row in task_rows(service)]}

    return app


def _with_hot_routes(app: ASGIApp, mounts: Mapping[str, Service]) -> ASGIApp:
    """Episodes and sockets are served directly. Everything else goes on to `app`."""
    hot: dict[tuple[str | None, str | None], ASGIApp] = {}
    for prefix, service in mounts.items():
        for operation in OPERATIONS:
            direct = functools.partial(serve_directly, service, operation)
            hot[operation.method, prefix + operation.path] = direct
        for path, protocol in PROTOCOLS.items():
            hot[None, prefix + path] = functools.partial(protocol.serve, service)

    def route(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return hot.get((scope.get("method"), scope.get("path")), app)(scope, receive, send)

    return route
