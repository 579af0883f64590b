"""`dvc repro` with these arguments, in which PyTorch and the other libraries are imported once, not in every stage.

Each stage is a fork of this process. It holds none of the project's code, so a stage still imports its workspace's.
"""

import gc
import importlib
import json
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

ADDRESS = "GXBENCH_STAGE_SOCKET"  # read by stages/common/launch.py
LIBRARIES = ("torch_geometric", "scipy.stats", "pandas", "pydantic", "ruamel.yaml")


def preload() -> None:
    gc.disable()
    for library in LIBRARIES:
        importlib.import_module(library)
    # Numba loads its compiler at the first call.
    importlib.import_module("numba").njit(lambda: 0)()
    gc.freeze()
    gc.enable()


def serve(command: Sequence[str]) -> int | socket.socket:
    """Run `command`, and fork for each of its stages. It returns its exit status here, and a connection in a fork."""
    address = Path(tempfile.mkdtemp(), "stages")  # a folder that only this user can enter
    server = socket.socket(socket.AF_UNIX)
    server.bind(str(address))
    server.listen()
    process = subprocess.Popen(command, env=os.environ | {ADDRESS: str(address)})
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the stage, and with it the command
    preload()
    while process.poll() is None:
        if select.select([server], [], [], 0.1)[0]:
            connection, _ = server.accept()
            if not (fork := os.fork()):
                server.close()
                return connection
            status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
            with connection, suppress(BrokenPipeError):
                connection.sendall(bytes([status if status >= 0 else 128 - status]))
    shutil.rmtree(address.parent)
    return process.returncode


def become_stage(connection: socket.socket) -> None:
    """Take the place of the process that DVC started, and end if that is killed."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, stream in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    request = json.loads(connection.makefile().readline())
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.argv[:], sys.path[:] = request["argv"], request["path"]

    def end_with_caller() -> None:
        connection.recv(1)
        os._exit(1)

    threading.Thread(target=end_with_caller, daemon=True).start()
    runpy.run_path(sys.argv[0], run_name="__main__")


def main() -> None:
    command = [sys.executable, "-m", "dvc", "repro", *sys.argv[1:]]
    # Elsewhere, a fork of a process that has loaded the system's frameworks may crash.
    outcome = serve(command) if sys.platform == "linux" else subprocess.call(command)
    if isinstance(outcome, int):
        sys.exit(outcome)
    become_stage(outcome)


if __name__ == "__main__":
    main()
