"""Serving the laboratory: listening on a port, and refusing requests that come from elsewhere."""

import errno
import ipaddress
import re
import socket
import sys
import webbrowser
from threading import Thread

import ifaddr
import scipy.linalg  # noqa: F401  (It loads a BLAS library of its own, which `serve` must limit.)
import uvicorn
from fastapi import FastAPI
from nicegui import app, ui
from numba.core import event
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from threadpoolctl import threadpool_limits

from holecard._util.errors import InputError, short_repr
from holecard.lab.limits import MAX_UPLOAD_BYTES, UPLOAD_LIMIT
from holecard.lab.link import Setup
from holecard.lab.live_run import LiveRun
from holecard.lab.page import build_page
from holecard.lab.tab import BETTING_THREAD, COMPILER, OTHER_THREADS, STOPPING, TRAINING_THREADS

_LOOPBACK = "localhost", "127.0.0.1", "::1"
_MAX_BODY_BYTES = MAX_UPLOAD_BYTES + 10_000  # An upload comes wrapped in a form.
# The page, its scripts and fonts, its socket and its uploads. NiceGUI has other routes, which serve
# files for elements that the laboratory does not use.
_PATHS = r"/|/favicon\.ico|/_nicegui_ws/socket\.io/|/_nicegui/client/[\w-]+/upload/\d+"
_PATHS += r"|/_nicegui/[\w.]+/(static|components)(/[\w-][\w.-]*)+"
# The browser may load nothing from another site, and no other site may frame the page.
_CONTENT_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:; frame-ancestors 'none'"
_ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">
<rect x="2" width="12" height="16" rx="2" fill="#14603c"/><path d="M8 3l4 5-4 5-4-5z" fill="#fff"/>
</svg>"""


class Guard:
    """ASGI middleware that refuses a request or a socket unless it is from the laboratory's page.

    Any site that the user visits can make the browser send requests to this server. Those carry the
    site's own `Origin` or, if the site has pointed its name at this computer, its own `Host`.

    Args:
        app: The application to protect.
        names: The host names by which the server may be called. The address at which a connection
            arrived is always accepted.
    """

    def __init__(self, app: ASGIApp, names: set[str]) -> None:
        self._app, self._names = app, {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on to the application, or answer it with a refusal."""

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _CONTENT_POLICY
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            app = refusal if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send_with_policy)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        name = re.fullmatch(r"(?:\[([^]]+)\]|([^:]+))(?::\d+)?", host)
        if not name or (name[1] or name[2]) not in {*self._names, scope["server"][0]}:
            return PlainTextResponse("Use the address that holecard lab printed.", 403)
        # Another site may link to the page, but not fetch it. An image's request has no Origin.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_embedded = is_foreign and headers.get("sec-fetch-dest") != "document"
        if is_embedded or headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if not re.fullmatch(_PATHS, scope["path"]):
            return PlainTextResponse("There is no such page.", 404)
        if "transfer-encoding" in headers:  # Its size would be known only once it was stored.
            return PlainTextResponse("A request must state its length.", 411)
        if int(headers.get("content-length", 0)) > _MAX_BODY_BYTES:
            return PlainTextResponse(f"The limit is {UPLOAD_LIMIT}.", 413)
        return None


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket, or raise an InputError that says what to change."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        code = getattr(error, "errno", None)
    if code in (errno.EADDRINUSE, errno.EACCES):
        problem = "in use" if code == errno.EADDRINUSE else "not open to you"
        raise InputError(f"Port {port} is {problem}. Give another with --port, or 0 for any.")
    raise InputError(
        f"{short_repr(host)} is not an address of this computer. Leave out --host, or give 0.0.0.0 "
        "for all its addresses."
    )


def _addresses(listener: socket.socket) -> list[str]:
    """Return the links by which a browser can reach a listening socket, the local one first."""
    address, port, *_ = listener.getsockname()
    hosts = [address]
    if address == "0.0.0.0":
        own = [str(ip.ip) for adapter in ifaddr.get_adapters() for ip in adapter.ips if ip.is_IPv4]
        hosts = list(dict.fromkeys(["127.0.0.1", *own]))
    elif address == "::":
        hosts = ["::1", socket.gethostname()]
    return [f"http://{f'[{host}]' if ':' in host else host}:{port}/" for host in hosts]


def serve(host: str, port: int, open_browser: bool) -> None:
    """Serve the laboratory until a signal such as Ctrl-C stops it, and print its address.

    Args:
        host: The name or address to listen on.
        port: The port, or 0 for any that is free.
        open_browser: Whether to open the page in the user's browser.

    Raises:
        InputError: The port is in use, or the host is not this computer.
    """
    listener = listen(host, port)
    is_private = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    names = {host, *_LOOPBACK}
    if not is_private:
        names |= {socket.gethostname(), f"{socket.gethostname()}.local"}

    def announce() -> None:
        first, *others = _addresses(listener)
        print(f"The laboratory is at {' and '.join([first, *others])}")
        if not is_private:
            print("Anyone who can reach this computer can use it, and save runs on it.")
        print("Press Ctrl-C to stop it.", flush=True)
        if open_browser:  # A browser in a terminal would not return.
            Thread(target=webbrowser.open, args=[first], daemon=True).start()
        TRAINING_THREADS.submit(LiveRun(Setup()).advance)  # It compiles while the user reads.

    site = FastAPI(openapi_url=None)
    ui.page("/", response_timeout=60)(build_page)
    ui.run_with(
        site,
        title="holecard lab",
        favicon=_ICON,
        dark=None,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=10,
        message_history_length=100,
        show_welcome_message=False,
    )
    app.on_startup(announce)
    config = uvicorn.Config(
        Guard(site, names),
        log_level="warning",
        ws="wsproto",
        ws_max_size=1_000_000,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    sys.setswitchinterval(0.001)  # The page's events then wait less for a thread that computes.
    event.register("numba:compile", COMPILER)
    # A learner that limits BLAS to one thread restores the old limit afterwards. The limit is the
    # whole process's, so one tab's run would lift it in the middle of another's.
    threadpool_limits(1, "blas")
    try:
        uvicorn.Server(config).run([listener])
    finally:
        STOPPING.set()
        for threads in (TRAINING_THREADS, BETTING_THREAD, OTHER_THREADS):
            threads.shutdown(cancel_futures=True)  # A run that is being saved is finished first.
