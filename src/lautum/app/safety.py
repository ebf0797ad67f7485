"""Who may ask, and what the browser may do with the answer.

The token is in every address and not in a cookie, which a browser would also send to any other
server on this machine.
"""

import secrets
from typing import Any

from flask import Flask, Response, request

LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",  # no row is left in the browser's cache
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = (
    "This page opens only from the whole address that Lautum printed when it started. Copy that "
    "address into your browser. It changes each time.\n"
)


def guard(app: Flask, port: int, token: str) -> None:
    """Refuse a request with another host or origin, or without the token."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    @app.before_request
    def refuse_strangers() -> Response | None:
        host = request.headers.get("Host")
        own = f"http://{host}"
        has_token = secrets.compare_digest(request.args.get("token", "").encode(), token.encode())
        if host in hosts and request.headers.get("Origin", own) == own and has_token:
            return None
        return Response(_REFUSAL, 403, mimetype="text/plain")

    @app.url_defaults
    def add_token(endpoint: str, values: dict[str, Any]) -> None:
        values["token"] = token

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
