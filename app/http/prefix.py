"""Serving under `CARA_ROOT_PATH`, behind a proxy that may or may not take it off the path."""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def route_path(scope: Scope) -> str:
    """Return the path without the root, as routes are matched. Checks of keys and limits must use this same path."""
    path: str = scope["path"]
    root = scope.get("root_path", "")
    return path[len(root) :] if root and path.startswith(root + "/") else path


class Prefix:
    """Puts the root on every path. ASGI says that a path includes it, and Starlette finds no static file otherwise."""

    def __init__(self, app: ASGIApp, root: str) -> None:
        self.app = app
        self.root = root

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if scope["path"] == self.root:
            # The console's addresses are relative, so they need the trailing slash.
            return await RedirectResponse(self.root + "/")(scope, receive, send)
        scope["root_path"] = self.root
        scope["path"] = self.root + route_path(scope)
        return await self.app(scope, receive, send)
