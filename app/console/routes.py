"""The console's page and files. They hold no data: the page asks for a key and then uses the API."""

from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Template

from app.settings import Settings
from ml.places.kinds import KINDS
from ml.serving.preferences import EVENT_TYPES

FOLDER = Path(__file__).parent


def add_console(app: FastAPI, settings: Settings) -> None:
    tiles = "" if settings.tile_url == "none" else settings.tile_url
    page = Template((FOLDER / "index.html").read_text("utf-8"), autoescape=True).render(
        tiles=tiles, credit=settings.tile_credit, kinds=KINDS, event_types=EVENT_TYPES
    )
    address = urlsplit(tiles.replace("{s}", "*"))
    tile_origin = f" {address.scheme}://{address.netloc}" if tiles else ""
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; "
        f"connect-src 'self'; img-src 'self' data:{tile_origin}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )

    @app.get("/", include_in_schema=False)
    async def console() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": policy, "Referrer-Policy": "strict-origin"})

    app.mount("/console", StaticFiles(directory=FOLDER / "static"))
