"""Templates into replies, under a policy that lets nothing run but the page's own script."""

import asyncio
from base64 import b64encode
from collections.abc import Awaitable
from hashlib import sha256
from importlib.resources import files
from typing import Annotated

from fastapi import Depends, Query
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import PackageLoader
from markupsafe import Markup

from fewdim.html.environment import BASE_CSS, environment
from fewdim_service.errors import NotFoundError
from fewdim_service.handlers.service import Service
from fewdim_service.schemas import DatasetBrief, Paging
from fewdim_service.web import wording
from fewdim_service.web.labels import LABELS

_PAGE_ROWS = 50

# These go inline, so that the page that asks for the key needs nothing from behind the guard.
_ASSETS = {
    name: Markup(files(__package__).joinpath("assets", name).read_text("utf-8"))
    for name in ("page.css", "page.js", "docs.js")
} | {"base.css": Markup(BASE_CSS)}


def _hashes(suffix: str) -> str:
    digests = (sha256(text.encode()) for name, text in _ASSETS.items() if name.endswith(suffix))
    return " ".join(f"'sha256-{b64encode(digest.digest()).decode()}'" for digest in digests)


def _headers(sources: str) -> dict[str, str]:
    policy = (
        f"default-src 'none'; script-src {_hashes('.js')}{sources}; "
        f"style-src {_hashes('.css')}{sources}; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
    return {"content-security-policy": policy, "cache-control": "no-store"}


HEADERS = _headers("")
HEADERS_WITH_FILES = _headers(" 'self'")

_templates = environment(PackageLoader(__package__))
_templates.globals |= {"assets": _ASSETS, "labels": LABELS}
_templates.filters |= wording.FILTERS


async def page(template: str, **context: object) -> HTMLResponse:
    """In a thread, since a wide table makes a long page."""
    html = await asyncio.to_thread(lambda: _templates.get_template(template).render(context))
    return HTMLResponse(html, headers=HEADERS)


def go_to(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


async def if_there[T](lookup: Awaitable[T]) -> T | None:
    """For what a page links to, which may have been deleted."""
    try:
        return await lookup
    except NotFoundError:
        return None


async def recent_datasets(service: Service) -> list[DatasetBrief]:
    """Those that a form offers."""
    return (await service.datasets.page(Paging(offset=0, limit=200))).datasets


async def _paging(offset: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> Paging:
    return Paging(offset=offset, limit=_PAGE_ROWS)


Paged = Annotated[Paging, Depends(_paging)]
