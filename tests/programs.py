"""Run Morphotex, and the servers that it talks to, as real processes on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

MORPHOTEX = (sys.executable, "-m", "morphotex")


def start(*arguments, **options):
    command = [*MORPHOTEX, *map(str, arguments), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process, status=0):
    """Wait for a command, and return its JSON document."""
    printed, notes = process.communicate(timeout=600)
    assert process.returncode == status, notes
    return json.loads(printed)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(0.05)


def answers(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@contextmanager
def stalled_uploads(port, count, size):
    """Give connections to the service that have each sent ``size`` bytes of a body, and no more."""
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % (size + 1)
    with ExitStack() as stack:
        connections = []
        for _ in range(count):
            connections.append(stack.enter_context(socket.create_connection(("127.0.0.1", port), 60)))
            connections[-1].sendall(head + bytes(size))
        yield connections


def kill(process):
    """End a process that a test started, and its children, with no chance to clean up."""
    with suppress(psutil.NoSuchProcess):
        for each in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


@contextmanager
def running(*command, port=None, **options):
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )
    try:
        wait_until(lambda: port is None or process.poll() is not None or answers(port))
        assert process.poll() is None, command
        yield process
    finally:
        kill(process)


@contextmanager
def dask_cluster(names, folder):
    """Give the address of a real `dask scheduler`, and a one-thread `dask worker` process for each name."""
    dask, port = (sys.executable, "-m", "dask"), free_port()
    address, loopback = (
        f"tcp://127.0.0.1:{port}",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    with ExitStack() as stack:
        stack.enter_context(running(*dask, "scheduler", "--port", port, *loopback, port=port, cwd=folder))
        worker = (
            *dask,
            "worker",
            address,
            "--nthreads",
            1,
            "--no-nanny",
            "--local-directory",
            folder,
            *loopback,
        )
        yield address, [stack.enter_context(running(*worker, "--name", name, cwd=folder)) for name in names]
