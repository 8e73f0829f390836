"""The web pages: play any served task, and open stored runs."""

from collections.abc import Mapping
from pathlib import Path

from fastapi import APIRouter

from khata.server.service import Service
from khata.server.web.play import add_play_pages
from khata.server.web.runs import add_run_pages
from khata.server.web.site import Site


def pages_router(services: Mapping[str, Service], runs: Path | None) -> APIRouter:
    site = Site(has_runs=runs is not None)
    add_play_pages(site, services)
    if runs:
        add_run_pages(site, runs)
    return site.router
