"""Headless Chromium, driven as a person would drive it: with the pointer and the keys."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import select
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from cluster import Failed, expect, wait_for

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server --hide-scrollbars --remote-debugging-pipe"
).split()
PATIENCE_SECONDS = 60
KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9, "Backspace": 8, "ArrowLeft": 37, "ArrowRight": 39}


class Refused(Failed):
    """Chromium has refused a command, as it does while a page gives way to the next."""


class Browser:
    """One tab. `errors` has every uncaught exception, and whatever else its console shows as an error."""

    def __init__(self, folder: Path, env: Mapping[str, str], *flags: str) -> None:
        program = next(filter(None, map(shutil.which, PROGRAMS)), None)
        expect(program, f"none of {', '.join(PROGRAMS)} is on the PATH")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        argv = [str(program), *FLAGS, *as_root, *flags, f"--user-data-dir={folder / 'profile'}"]
        self.errors: list[str] = []
        self.downloads = folder / "downloads"
        self._unread, self._last_id = b"", 0
        self._session: str | None = None
        # The DevTools protocol runs over descriptors 3 and 4, so no port is opened for it.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", *argv],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.command("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.downloads))
        tab = self.command("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.command("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log"):
            self.command(f"{domain}.enable")
        self.command("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 800)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session = None
        with contextlib.suppress(Failed, OSError, subprocess.TimeoutExpired):
            self.command("Browser.close")
            self._process.wait(10)
        self._process.kill()
        self._process.communicate()

    def command(self, method: str, **params: object) -> Any:
        assert self._process.stdin
        self._last_id += 1
        session = {"sessionId": self._session} if self._session else {}
        request = {"id": self._last_id, "method": method, "params": params, **session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._last_id:
            self._note(message.get("method"), message.get("params", {}))
        if "error" in message:
            raise Refused(f"{method}: {message['error']['message']}")
        return message["result"]

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._unread:
            expect(select.select([self._process.stdout], [], [], PATIENCE_SECONDS)[0], "Chromium does not answer")
            piece = self._process.stdout.read(1 << 20)
            expect(piece, "Chromium has ended")
            self._unread += piece
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def _note(self, event: str | None, params: Any) -> None:
        if event == "Runtime.exceptionThrown":
            details = params["exceptionDetails"]
            self.errors.append(details.get("exception", {}).get("description", details["text"]))
        elif event == "Runtime.consoleAPICalled" and params["type"] in ("error", "assert"):
            self.errors.append(str(params["args"]))
        elif event == "Log.entryAdded" and params["entry"]["level"] == "error":
            self.errors.append(f"{params['entry']['text']} {params['entry'].get('url', '')}")

    def value(self, expression: str) -> Any:
        outcome = self.command("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        expect("exceptionDetails" not in outcome, f"{expression}: {outcome['result'].get('description')}")
        return outcome["result"].get("value")

    def until(self, what: str, expression: str) -> Any:
        """Waits for a true value."""

        def probe() -> Any:
            with contextlib.suppress(Refused):
                return self.value(expression)

        try:
            return wait_for(what, probe, PATIENCE_SECONDS)
        except Failed as failure:
            shown = self.value("location.href + '\\n' + document.body.innerText.slice(0, 2000)")
            raise Failed(f"{failure}. Errors: {self.errors}. The page: {shown}") from None

    def open(self, url: str) -> None:
        outcome = self.command("Page.navigate", url=url)
        expect("errorText" not in outcome, f"{url}: {outcome.get('errorText')}")

    def see(self, selector: str, text: str = "") -> None:
        """Waits until such an element is visible, with this in its text."""
        self.until(f"{text!r} in {selector}", f"!!{_finder(selector, text)}")

    def texts(self, selector: str) -> list[str]:
        return list(self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(it => it.textContent)"))

    def click(self, selector: str, text: str = "") -> None:
        middle = (
            "(it => { it?.scrollIntoView({block: 'center'}); const box = it?.getBoundingClientRect();"
            " return box && {x: box.x + box.width / 2, y: box.y + box.height / 2} })"
        )
        place = self.until(f"{text!r} in {selector} to click", f"{middle}({_finder(selector, text)})")
        for kind in ("mousePressed", "mouseReleased"):
            self.command("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def press(self, *keys: str) -> None:
        """Each is a character, or one of `KEY_CODES`."""
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            for kind in ("keyDown", "keyUp"):
                self.command(
                    "Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=KEY_CODES.get(key, 0)
                )

    def resize(self, width: int, height: int) -> None:
        self.command(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False
        )

    def prefer(self, theme: str) -> None:
        """Sets the system's theme: "light" or "dark"."""
        self.command("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])

    def screenshot(self, path: Path) -> None:
        """Of the whole page."""
        image = self.command("Page.captureScreenshot", captureBeyondViewport=True)["data"]
        path.write_bytes(base64.b64decode(image))


def _finder(selector: str, text: str) -> str:
    return (
        f"[...document.querySelectorAll({json.dumps(selector)})]"
        f".find(it => it.checkVisibility() && it.textContent.includes({json.dumps(text)}))"
    )
