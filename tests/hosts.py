"""Two hosts on this machine: network namespaces that a cable joins, each with its own folder and cache."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess

from tests.helpers import running

CABLE = "cable"


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


def can_make_hosts():
    name = f"rally-{secrets.token_hex(4)}"
    try:
        ip("netns", "add", name)
    except (OSError, subprocess.CalledProcessError):
        return False
    try:
        ip("-n", name, "link", "add", CABLE, "type", "veth", "peer", "name", "other")
    except subprocess.CalledProcessError:
        return False
    finally:
        ip("netns", "delete", name)
    return True


class Host:
    def __init__(self, folder, address):
        self.name, self.folder, self.address = f"rally-{secrets.token_hex(4)}", folder, address
        folder.mkdir()

    @contextlib.contextmanager
    def running(self, *command, **environment):
        """A process, whose `output()` is what it has printed so far."""
        environment = os.environ | {"RALLY_CACHE_DIR": str(self.folder / "cache")} | environment
        log, inside = (
            self.folder / f"{secrets.token_hex(4)}.txt",
            [shutil.which("ip"), "netns", "exec", self.name],
        )
        with (
            log.open("w") as file,
            running([*inside, *command], self.folder, env=environment, stdout=file, stderr=file) as process,
        ):
            process.output = log.read_text
            yield process

    def kill(self):
        for process in ip("netns", "pids", self.name).split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(process), signal.SIGKILL)

    def plug(self, is_in):
        ip("-n", self.name, "link", "set", CABLE, "up" if is_in else "down")


@contextlib.contextmanager
def two_hosts(folder):
    """They can reach each other, and nothing else."""
    hosts = Host(folder / "first", "10.0.0.1"), Host(folder / "second", "10.0.0.2")
    with contextlib.ExitStack() as made:
        for host in hosts:
            ip("netns", "add", host.name)
            made.callback(ip, "netns", "delete", host.name)
            made.callback(host.kill)
        ip("-n", hosts[0].name, "link", "add", CABLE, "type", "veth", "peer", CABLE, "netns", hosts[1].name)
        for host in hosts:
            ip("-n", host.name, "address", "add", f"{host.address}/24", "dev", CABLE)
            ip("-n", host.name, "link", "set", "lo", "up")
            host.plug(True)
        yield hosts
