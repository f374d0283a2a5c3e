"""Starts a command by forking a parent that has done its imports, which take over a second.

A test starts a small stand-in. That hands its arguments, environment, folder and streams to the
fork, passes SIGINT and SIGTERM on, and ends as the fork did. The fork dies soon after a stand-in
that is killed. This file is both of these programs, so it imports little.
"""

import atexit
import gc
import marshal
import os
import select
import signal
import socket
import sys
import threading
from contextlib import contextmanager, suppress
from importlib import import_module

# This is for a test that kills a server or looks at its process, where a stand-in would not do.
UNFORKED = [sys.executable, "-m", "kernelgraph"]


@contextmanager
def forked(python, modules):
    """Gives a program that calls `main` of the first module, with the others imported already."""
    if sys.platform != "linux":  # The system libraries of macOS do not survive a fork.
        yield [*python, "-c", f"from {modules[0]} import main; main()"]
        return
    subprocess, tempfile = import_module("subprocess"), import_module("tempfile")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as door:
        door.bind(address := f"{folder}/socket")
        door.listen()
        argv = [*python, "-P", __file__, "parent", str(door.fileno()), *modules]
        # Forks keep the parent's `sys.stdout` and the like, which must not take to seeking.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(argv, pass_fds=[door.fileno()], start_new_session=True, **pipes):
            door.close()
            yield [sys.executable, "-I", "-S", __file__, "stand-in", address]


def stand_in(address, *arguments):
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(address)
        socket.send_fds(line, [b"."], [0, 1, 2])
        line.sendall(marshal.dumps((arguments, dict(os.environ), os.getcwd())))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: line.send(bytes([number])))
        status = int(line.recv(16))
    if status < 0:
        with suppress(OSError):  # SIGKILL can have no handler.
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)


def parent(descriptor, *modules):
    """It ends when its standard input is closed, and imports nothing until it is first needed."""
    gc.disable()
    atexit.register(leave_early, statuses := [])  # The first to be registered is called last.
    with socket.socket(fileno=int(descriptor)) as door:
        while True:
            if sys.stdin in select.select([door, sys.stdin], [], [])[0]:
                os._exit(0)
            with suppress(Exception):  # The fork fails in the same way, where a test sees why.
                for name in modules:
                    import_module(name)
            gc.freeze()
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            line, _ = door.accept()
            if not os.fork():
                break
            line.close()
    become_the_command(line)
    gc.enable()
    try:
        sys.exit(import_module(modules[0]).main() or 0)
    except SystemExit as end:
        statuses.append(end.code)
        raise


def leave_early(statuses):
    """All that is left for Python is to free its modules, which would copy the parent's memory."""
    if statuses and isinstance(statuses[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(statuses[0])


def become_the_command(line):
    """It returns in a new fork, while this process stays behind to report how that one ends."""
    streams = socket.recv_fds(line, 1, 3)[1]
    with line, line.makefile("rb") as incoming:
        arguments, environment, folder = marshal.load(incoming)
        if pid := os.fork():
            threading.Thread(target=pass_signals_on, args=[incoming, pid]).start()
            try:
                line.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            finally:
                os._exit(0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    # The old one knows its pipe, and would refuse to seek in a file.
    sys.stdin = os.fdopen(0, encoding=sys.stdin.encoding, errors=sys.stdin.errors, closefd=False)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments


def pass_signals_on(incoming, pid):
    with suppress(OSError):
        while number := incoming.read(1):
            os.kill(pid, number[0])
    os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    {"parent": parent, "stand-in": stand_in}[sys.argv[1]](*sys.argv[2:])
