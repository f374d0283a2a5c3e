"""Makes sure that SIGTERM ends the command."""

import os
import signal
import sys

from kernelgraph.catalog.common import stopping

_SECONDS_TO_STOP = 10


def exit_on_sigterm(*, serving: bool) -> None:
    """By default SIGTERM ends Python at once. Exiting properly stops the embedded MongoDB."""
    # A Rust library that runs out of memory while it prints a backtrace waits for its own lock.
    # It holds Python's lock meanwhile, so no signal's handler would ever run.
    os.environ["RUST_BACKTRACE"] = "0"

    def stop(number: int, _: object) -> None:
        if serving:
            sys.exit(0)
        # Python waits for its threads as it exits. If one goes on, the alarm ends the process.
        stopping.asked.set()
        signal.alarm(_SECONDS_TO_STOP)
        sys.exit(128 + number)

    signal.signal(signal.SIGTERM, stop)
