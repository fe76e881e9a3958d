"""What the app refuses before Shiny sees a request."""

import re

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

MAX_UPLOAD = 2_000_000
TOO_LARGE = f"the app's limit is {MAX_UPLOAD // 10**6} MB. Use the command line."
_THIS_COMPUTER = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # a tunnel may move ports


def _refusal(headers: Headers) -> PlainTextResponse | None:
    host = headers.get("host", "").lower()
    if not _THIS_COMPUTER.fullmatch(host):
        return PlainTextResponse("Open cuelab at the address that it printed.", 403)
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return PlainTextResponse("cuelab answers only its own page.", 403)
    length = headers.get("content-length", "0")
    if "transfer-encoding" in headers or not length.isdecimal():
        return PlainTextResponse("An upload must state its size.", 411)
    if int(length) > MAX_UPLOAD:
        return PlainTextResponse(f"Error: {TOO_LARGE}", 413)
    return None


class Guard:
    """An app that answers only its own page on this computer, and stores no upload that is too big.

    Listening on this computer alone is not enough, because any site that is open in the user's
    browser can send requests there.

    Parameters
    ----------
    app : ASGI application
        The app to protect.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else _refusal(Headers(scope=scope))
        if refusal is None:
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await refusal(scope, receive, send)
