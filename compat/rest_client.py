"""Asks REST resources in JSON or in XML, and notes the shape of each reply for a transcript."""

from __future__ import annotations

import json
import re
import urllib.error
import urllib.request
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from cluster import opener
from transcript import Transcript

Leaves = Iterator[tuple[str, str]]

JSON_TYPES = {dict: "object", list: "array", str: "string", int: "number", float: "number", bool: "boolean"}
XML_TYPES = {"boolean": "true|false", "integer": r"-?\d+", "decimal": r"-?\d+\.\d+([eE]-?\d+)?"}
# The keys whose value is compared too. The others hold ids, times, prose, or figures that differ between runs.
FIXED_VALUES = set(
    """accessType allowed appAttemptState applicationTags applicationType autoCreationEligibility containerState
    count creationMethod exception exclusivity executionType finalStatus haState javaClassName logAggregationType
    mode numContainers orderingPolicyInfo partitionName priority queue queueName queuePath queueType rack
    relaxLocality requestedUser resourceName resourceType schedulerType schedulingPolicy schedulingResourceType state
    trackingUI type units user username""".split()
)


class Call(NamedTuple):
    method: str
    url: str
    form: str
    status: int
    document: Any
    """The reply, if it is JSON."""
    root: str | None
    """The name of its root, if it is XML."""


def json_leaves(path: str, value: Any) -> Leaves:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from json_leaves(f"{path}.{key}", inner)
    elif isinstance(value, list) and value:
        for item in value:
            yield from json_leaves(f"{path}[]", item)
    elif path.rpartition(".")[2] in FIXED_VALUES:
        yield path, json.dumps(value)
    else:
        yield path, JSON_TYPES.get(type(value), "null")


def xml_leaves(path: str, element: ElementTree.Element) -> Leaves:
    path, text = f"{path}/{element.tag}", element.text or ""
    for name, value in element.attrib.items():
        yield f"{path}/@{name.replace('{http://www.w3.org/2001/XMLSchema-instance}', 'xsi:')}", value
    for child in element:
        yield from xml_leaves(path, child)
    if len(element) == 0:
        kinds = (kind for kind, pattern in XML_TYPES.items() if re.fullmatch(pattern, text))
        yield path, json.dumps(text) if element.tag in FIXED_VALUES else next(kinds, "text")


def elements(name: str, value: Any) -> Iterator[ElementTree.Element]:
    """What stands for a JSON value in XML."""
    for item in value if isinstance(value, list) else [value]:
        element = ElementTree.Element(name)
        if isinstance(item, dict):
            element.extend(child for key, inner in item.items() for child in elements(key, inner))
        else:
            element.text = item if isinstance(item, str) else json.dumps(item)
        yield element


class Body(NamedTuple):
    """A request's body, with the name of its root in XML. Few documents have that name in JSON too."""

    root: str
    fields: Mapping[str, Any]
    named_in_json: bool = False

    def encode(self, form: str) -> bytes:
        if form == "xml":
            return bytes(ElementTree.tostring(next(elements(self.root, self.fields)), encoding="utf-8"))
        return json.dumps({self.root: self.fields} if self.named_in_json else self.fields).encode()


class Witness:
    """Makes calls in one form at a time. Every reply is also written whole to `log`."""

    def __init__(self, log: Path, uncompared: str) -> None:
        """`uncompared` is a pattern for the lines to leave out."""
        self.log, self.uncompared, self.form = log, re.compile(uncompared), "json"
        self.calls: list[Call] = []
        self._seen: dict[str, set[str]] = defaultdict(set)

    def note(self, name: str, value: object) -> None:
        """What one name has shown, as in the items of a list, makes one line."""
        # Every size has these same insides, so they are noted once.
        name = re.sub(r"^.*(?=[./]resourceInformations)", "* ", name)
        if not self.uncompared.search(name):
            self._seen[f"{self.form} {name}"].add(str(value))

    def transcript(self) -> Transcript:
        return {name: " | ".join(sorted(values)) for name, values in self._seen.items()}

    def send(self, method: str, url: str, body: Body | bytes | None = None) -> tuple[int, bytes]:
        """The status and bytes of a reply, of which nothing is noted."""
        data = body.encode(self.form) if isinstance(body, Body) else body
        headers = {"Accept": f"application/{self.form}, text/plain;q=0.1", "Content-Type": f"application/{self.form}"}
        try:
            reply = opener().open(urllib.request.Request(url, data, headers, method=method), timeout=60)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            status, media_type, text = reply.status, reply.headers.get_content_type(), reply.read()
        with self.log.open("ab") as log:
            log.write(f"{method} {url} -> {status} {media_type}\n".encode() + text + b"\n")
        is_json = media_type == "application/json" and text.startswith((b"{", b"[", b"null"))
        root = ElementTree.fromstring(text).tag if media_type == "application/xml" and text.startswith(b"<") else None
        self.calls.append(Call(method, url, self.form, status, json.loads(text) if is_json else None, root))
        return status, text

    def see(
        self, name: str, url: str, method: str = "GET", body: Body | bytes | None = None, whole: bool = True
    ) -> str:
        """Notes a reply's status and, with `whole`, its leaves. Returns its text."""
        status, text = self.send(method, url, body)
        self.note(f"{name} status", status)
        if whole and self.calls[-1].root:
            leaves = xml_leaves("", ElementTree.fromstring(text))
        elif whole and self.calls[-1].document is not None:
            leaves = json_leaves("", self.calls[-1].document)
        else:
            leaves = iter(())
        for path, value in leaves:
            self.note(f"{name} {path or '.'}", value)
        return text.decode()
