"""What all the web pages share: their frame, their one script, and errors that are pages too."""

from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute

from khata.core.errors import KhataError
from khata.core.views import Views, asset
from khata.evaluation.pages.page import page
from khata.server.wire import Refusal

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class Site:
    def __init__(self, has_runs: bool) -> None:
        self._has_runs = has_runs
        explained = self._explained

        class PageRoute(APIRoute):
            def get_route_handler(self) -> Handler:
                return explained(super().get_route_handler())

        self.router = APIRouter(include_in_schema=False, route_class=PageRoute)
        self.router.get("/web/page.js")(_script)

    def page(self, name: str, views: Iterable[Views] = (), /, **values: object) -> Response:
        parts = page(f"{__package__}/{name}", views, has_runs=self._has_runs, **values)
        # Going back must show the episode as it is now.
        return HTMLResponse(b"".join(parts), headers={"Cache-Control": "no-store"})

    def _explained(self, handler: Handler) -> Handler:
        async def handle(request: Request) -> Response:
            try:
                return await handler(request)
            except Refusal as refusal:
                status, message = refusal.status, str(refusal)
            except KhataError as error:
                status, message = 422, str(error)
            except RequestValidationError:
                status, message = 422, "This address is not complete, or has a bad value."
            response = self.page("error.html", message=message)
            response.status_code = status
            return response

        return handle


async def _script() -> Response:
    return Response(str(asset(f"{__package__}/page.js")), media_type="text/javascript")
