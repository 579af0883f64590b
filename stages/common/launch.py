"""Start a stage's script: in a process that `scripts/repro.py` has ready, or else in this one.

It imports only the standard library, as it is there to save the time of importing.
"""

import gc
import json
import os
import runpy
import signal
import socket
import sys
from pathlib import Path

ADDRESS = "GXBENCH_STAGE_SOCKET"


def hand_over(address: str) -> int:
    """Have the script run with this process's arguments, streams and surroundings, and give its exit status."""
    request = {"argv": sys.argv, "path": sys.path, "folder": str(Path.cwd()), "environment": dict(os.environ)}
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the script too, which may have to tidy up
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"\0"], [0, 1, 2])
        connection.sendall(json.dumps(request).encode() + b"\n")
        status = connection.recv(1)
    return status[0] if status else 1


def run_here() -> None:
    # Importing PyTorch and PyG leaves a million objects and no garbage. `run_stage` lowers it again.
    gc.set_threshold(1_000_000)
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    if address := os.environ.pop(ADDRESS, None):
        sys.exit(hand_over(address))
    run_here()
