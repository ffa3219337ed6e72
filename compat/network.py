"""A network of its own for each scenario, because MapReduce, Tez and Skein listen on every interface."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Iterator
from typing import BinaryIO

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
CURRENT = "/proc/thread-self/ns/net"

_libc = ctypes.CDLL(None, use_errno=True)
_left: list[BinaryIO] = []


def _enter(namespace: BinaryIO) -> None:
    if _libc.setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), f"cannot change networks: {os.strerror(ctypes.get_errno())}")


def is_isolated() -> bool:
    return bool(_left)


@contextlib.contextmanager
def loopback_alone() -> Iterator[None]:
    """What this thread starts or opens meanwhile has no interface but loopback. Without root, nothing changes."""
    with open(CURRENT, "rb") as outer:
        if _libc.unshare(CLONE_NEWNET):
            yield
            return
        _left.append(outer)
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            _enter(_left.pop())


@contextlib.contextmanager
def outside() -> Iterator[None]:
    """Back on the machine's network, for a download."""
    if not _left:
        yield
        return
    with open(CURRENT, "rb") as inner:
        _enter(_left[0])
        try:
            yield
        finally:
            _enter(inner)
