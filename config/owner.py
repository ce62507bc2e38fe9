"""The owner's token, which guards a daemon whose settings have no `tokens`.

It is in a file that only its user can read. Each of that user's daemons holds a lock that is named after its address.
A command sends the token only to a locked address, so it never reaches another user's program on the same port.
"""

import getpass
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path

import filelock

from mc3d.config.section import SettingsError
from mc3d.config.security import TokenSettings
from mc3d.config.values import Address


def user_at_host() -> str:
    """Return the name under which the event log records this user's changes, unless they give another."""
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # A container's user may have no name.
        return "operator"


def token_file() -> Path:
    """Return the path of this user's token, which may not exist yet."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "mc3d", "owner.token")


def make_token() -> TokenSettings:
    """Return the owner's token, after creating its file if there is none. Only the owner can enter its folder."""
    path = token_file().absolute()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.parent.chmod(0o700)
        with filelock.FileLock(path.with_suffix(".lock")):
            path.touch()
            path.chmod(0o600)
            if not path.stat().st_size:
                path.write_text(secrets.token_hex() + "\n", encoding="ascii")
    except OSError as error:
        raise SettingsError(
            f"The owner's token cannot be kept in {path.parent}: {error.strerror}. "
            "Set XDG_STATE_HOME to a folder of your own, or list `tokens` in the settings."
        ) from None
    return TokenSettings(name="owner", roles=["admin"], file=str(path))


def address_lock(address: Address) -> filelock.BaseFileLock:
    """Return the lock that a daemon holds while it takes the owner's token at this address."""
    # Several machines may share the home folder.
    name = f"{socket.gethostname()}-{address.host.replace(':', '_')}-{address.port}.lock"
    return filelock.FileLock(token_file().with_name(name), thread_local=False)


def takes_token(address: Address) -> bool:
    """Return whether one of this user's daemons listens at this address, and takes the owner's token."""
    lock = address_lock(address)
    with suppress(OSError):
        if Path(lock.lock_file).exists():
            # Clients take turns, or one would take another's brief hold on the lock for a daemon's.
            with filelock.FileLock(token_file().with_suffix(".lock")).acquire(poll_interval=0.001):
                try:
                    lock.acquire(timeout=0)
                except filelock.Timeout:
                    return True
                lock.release()
    return False
