"""`khata serve`: the OpenEnv server and the web pages."""

import os
from pathlib import Path
from typing import Annotated

import typer

from khata.cli.options import Cases, EnvOptions, JudgeBaseUrl, JudgeModel, env_options
from khata.core.errors import MissingExtraError
from khata.server.settings import Settings

DEFAULT_PORT = 7860


def serve(
    environment: Annotated[
        str | None,
        typer.Argument(
            envvar="KHATA_ENV",
            metavar="ENV",
            help="Serve this one at the root. With none, each is served under its own name.",
        ),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = Settings.host,
    port: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            min=0,
            max=65535,
            show_default=str(DEFAULT_PORT),
            help="Repeatable; 0 picks a free one.",
        ),
    ] = None,
    cases: Cases = None,
    option: EnvOptions = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeBaseUrl = None,
    runs: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Show these stored runs in the pages."),
    ] = None,
    max_episodes: Annotated[
        int, typer.Option(min=1, help="Unfinished episodes, for each environment.")
    ] = Settings.max_episodes,
    idle_seconds: Annotated[
        float, typer.Option(min=0.001, help="An episode expires after this long unused.")
    ] = Settings.idle_seconds,
    single_client: Annotated[
        bool,
        typer.Option(
            "--single-client",
            envvar="KHATA_SINGLE_CLIENT",
            help="A request with no id goes to the latest reset.",
        ),
    ] = False,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name under which browsers reach this server."),
    ] = None,
) -> None:
    """Serve the environments over OpenEnv's protocols, with pages to play them.

    With KHATA_TOKEN set, every route but /health asks for it.
    """
    if cases and not environment:
        from khata.core.packs import open_pack

        environment = open_pack(cases).environment
    space_names = os.environ.get("SPACE_HOST", "").replace(",", " ").split()
    settings = Settings(
        environment=environment,
        host=host,
        options=env_options(option, judge_model, judge_base_url, cases),
        runs=runs,
        token=os.environ.get("KHATA_TOKEN", "").strip() or None,
        allowed_hosts=(*(allow_host or ()), *space_names),
        max_episodes=max_episodes,
        idle_seconds=idle_seconds,
        single_client=single_client,
    )
    try:
        from khata.server import app, listen
    except ModuleNotFoundError as error:
        raise MissingExtraError("serve") from error

    listeners = [listen.bind(host, number) for number in port or [DEFAULT_PORT]]
    served = app.create_app(settings)
    addresses = " and ".join(map(listen.address, listeners))
    typer.echo(f"Serving {environment or 'every environment'} at {addresses} (Ctrl+C stops it)")
    listen.run(served, listeners)
