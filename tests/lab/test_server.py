"""The server's guard, the queueing of slow work, and the command's errors."""

import asyncio
import socket
import sys
from contextlib import nullcontext

import pytest
from starlette.responses import Response

from holecard.lab.limits import MAX_UPLOAD_BYTES
from holecard.lab.link import Setup
from holecard.lab.server import Guard
from holecard.lab.tab import Job, Tab

UPLOAD = "/_nicegui/client/ab-12/upload/7"


def status_of(path="/", **headers):
    """The status with which the guard answers a request that arrived at 192.0.2.7."""
    headers = {"host": "localhost:8021"} | headers
    raw = [(name.replace("_", "-").encode(), str(text).encode()) for name, text in headers.items()]
    scope = {"type": "http", "path": path, "headers": raw, "server": ("192.0.2.7", 8021)}
    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(Guard(Response(), {"localhost", "::1"})(scope, None, send))  # No body is read.
    return sent[0]["status"]


@pytest.mark.parametrize(
    ("status", "request_"),
    [
        (200, {"origin": "http://localhost:8021"}),
        (200, {"host": "[::1]:8021"}),
        (200, {"host": "192.0.2.7:8021"}),
        (200, {"sec_fetch_site": "cross-site", "sec_fetch_dest": "document"}),
        (200, {"path": UPLOAD, "content_length": MAX_UPLOAD_BYTES}),
        (403, {"host": "other.test", "origin": "http://other.test"}),
        (403, {"host": "localhost.other.test"}),
        (403, {"host": "localhost:8021@other.test"}),
        (403, {"host": "192.0.2.8:8021"}),
        (403, {"host": ""}),
        (403, {"origin": "http://localhost:9000"}),
        (403, {"origin": "null"}),
        (403, {"sec_fetch_site": "cross-site", "sec_fetch_dest": "image"}),
        (404, {"path": "/docs"}),
        (404, {"path": "/_nicegui/4.2.0/resources/key/file"}),
        (404, {"path": "/_nicegui/4.2.0/static/../nicegui.py"}),
        (411, {"path": UPLOAD, "transfer_encoding": "chunked"}),
        (413, {"path": UPLOAD, "content_length": 2 * MAX_UPLOAD_BYTES}),
    ],
)
def test_the_guard(status, request_):
    assert status_of(**request_) == status


class Client(nullcontext):
    is_deleted = False

    async def connected(self):
        pass


def test_requests_for_slow_work_do_not_pile_up(monkeypatch):
    async def main():
        monkeypatch.setattr("nicegui.core.loop", asyncio.get_running_loop())
        tab, runs = Tab(Client(), Setup()), []

        async def work():
            runs.append(tab.activity)
            for _ in range(50 * (len(runs) == 1)):
                job.request()

        job = Job(tab, "Solving", work, pytest.fail)
        job.request()
        while job.busy:
            await asyncio.sleep(0)
        return runs, tab.activity

    assert asyncio.run(main()) == (["Solving", "Solving"], "")


def test_a_port_in_use(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("lab --no-browser --port", taken.getsockname()[1])
    assert outcome.status == 2 and "is in use. Give another with --port" in outcome.err


def test_a_missing_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "nicegui", None)
    outcome = cli("lab")
    assert outcome.status == 2 and 'pip install ".[lab]"' in outcome.err
