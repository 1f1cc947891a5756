"""The command `lab`, which serves the laboratory to a browser."""

from importlib.util import find_spec
from typing import Annotated

from pydantic import Field

from holecard._util.errors import missing_extra
from holecard._util.validation import check


def lab(*, port: int = 8021, host: str = "127.0.0.1", no_browser: bool = False) -> None:
    """Open a laboratory in the browser: watch a learner, play at a table, and solve any game.

    It runs until you press Ctrl-C. Runs that you save go into the folder runs/.

    Args:
        port: The port to listen on. Default: 8021. With 0, any free port.
        host: The address to listen on. By default only this computer can connect. With 0.0.0.0,
            anyone on your network can, with no password.
        no_browser: Only print the address, and do not open a browser.
    """
    check("port", port, Annotated[int, Field(ge=0, le=65535)])
    if not find_spec("nicegui"):
        raise missing_extra("The laboratory", "lab")
    from holecard.lab.server import serve

    serve(host, port, open_browser=not no_browser)
