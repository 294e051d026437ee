"""A shortcut to the busiest route. FastAPI's routing and dependencies would add a tenth to each recommendation."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.http.prefix import route_path


class Shortcut:
    """Calls one GET route's endpoint directly. The endpoint must take only the request, and return a response."""

    def __init__(self, app: ASGIApp, route: APIRoute) -> None:
        self.app = app
        self.route = route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or route_path(scope) != self.route.path:
            return await self.app(scope, receive, send)
        scope["route"] = self.route
        response = await self.route.endpoint(Request(scope, receive))
        return await response(scope, receive, send)
