"""A crowd of clients that poll a ResourceManager, as workflow tools and dashboards do."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Sequence
from http.client import HTTPConnection, HTTPException
from typing import Self

LIST_PERIOD_S = 60
PATIENCE_S = 30
MARK = b'"id":"application_'


class Pollers:
    """Each asks for one application every second, and for the list of all every minute, at a moment of its own."""

    def __init__(self, web: str, apps: Sequence[str], count: int) -> None:
        self.address, self.apps, self.count = web.removeprefix("http://"), apps, count
        self.report_times_s: list[float] = []
        self.list_times_s: list[float] = []
        self.failures: list[str] = []
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._poll, args=[number]) for number in range(count)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _poll(self, number: int) -> None:
        link, began = HTTPConnection(self.address, timeout=PATIENCE_S), time.monotonic() + number / self.count
        app, user = self.apps[number * len(self.apps) // self.count], f"user.name=poller{number}"
        for second in itertools.count():
            # A poll that is late is still made.
            if self._stop.wait(began + second - time.monotonic()):
                return link.close()
            self._ask(link, f"apps/{app}?{user}", 1, self.report_times_s)
            if second % LIST_PERIOD_S == number % LIST_PERIOD_S:
                self._ask(link, f"apps?{user}", len(self.apps), self.list_times_s)

    def _ask(self, link: HTTPConnection, path: str, at_least: int, times_s: list[float]) -> None:
        """A poll is served if all its applications arrive in time."""
        began, found, tail = time.monotonic(), 0, b""
        try:
            link.request("GET", f"/ws/v1/cluster/{path}", headers={"Accept": "application/json"})
            reply = link.getresponse()
            while piece := reply.read(1 << 18):
                found += (tail + piece).count(MARK)
                tail = (tail + piece[-len(MARK) :])[1 - len(MARK) :]
        except (OSError, HTTPException) as error:
            link.close()
            return self.failures.append(f"{path}: {error!r}")
        took_s = time.monotonic() - began
        if reply.status == 200 and found >= at_least and took_s < PATIENCE_S:
            times_s.append(took_s)
        else:
            self.failures.append(f"{path}: status {reply.status}, {found} applications, {took_s:.1f} s")
