"""An `sshd` of the test's own on loopback, and a slow link to it."""

import asyncio
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import COMMAND

SSHD = shutil.which("sshd") or shutil.which("sshd", path="/usr/sbin")
DELAY_SECONDS, BYTES_A_SECOND = 0.2, 20_000

needs_ssh = pytest.mark.skipif(
    not (SSHD and shutil.which("ssh") and shutil.which("tmux")),
    reason="sshd, ssh or tmux is not installed",
)


@contextmanager
def server(folder):
    """Yield the port of a server that lets this user in with `folder/user`, a key."""
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # It will not start as root without this.
    with subprocess.Popen(
        [SSHD, "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.PIPE
    ) as sshd:
        try:
            assert b"listening" in sshd.stderr.readline()
            yield port
        finally:
            sshd.terminate()


@contextmanager
def slow_link(port):
    """Yield a port that relays to `port`, with a delay and a narrow band in each direction."""

    async def carry(reader, writer):
        loop, free_at = asyncio.get_running_loop(), 0
        with suppress(ConnectionError):
            while data := await reader.read(512):
                free_at = max(free_at, time.monotonic()) + len(data) / BYTES_A_SECOND
                loop.call_at(free_at + DELAY_SECONDS, writer.write, data)
        loop.call_at(free_at + 2 * DELAY_SECONDS, writer.close)

    async def connect(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    async def serve():
        async with await asyncio.start_server(connect, sock=listener):
            await asyncio.to_thread(done.wait)

    listener, done = socket.create_server(("127.0.0.1", 0)), threading.Event()
    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
    try:
        yield listener.getsockname()[1]
    finally:
        done.set()


def client(folder, port, args, in_tmux=False):
    """Return the arguments of `ssh` that open a review in `folder`."""
    names = "XDG_CONFIG_HOME", "XDG_STATE_HOME", "PYTHONPATH"
    passed = [f"{name}={os.environ[name]}" for name in names if name in os.environ]
    command = ["env", "LANG=C.UTF-8", *passed, COMMAND, *map(str, args)]
    if in_tmux:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", "new", shlex.join(command)]
    return [
        *("-t", "-F", "none", "-i", folder / "user", "-p", port, "-o", "LogLevel=error"),
        *("-o", f"UserKnownHostsFile={folder}/known", "-o", "StrictHostKeyChecking=accept-new"),
        f"{getpass.getuser()}@127.0.0.1",
        f"cd {shlex.quote(str(folder))} && {shlex.join(command)}",
    ]
