"""Holds replies against the OpenAPI description that a daemon serves."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from cluster import http
from rest_client import Call

TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}


class Description:
    def __init__(self, origin: str) -> None:
        self.origin, self.document = origin, http(f"{origin}/ironwool/v1/openapi.json")

    def routes(self, prefix: str) -> set[tuple[str, str]]:
        """The method and path of each operation below a prefix."""
        paths = self.document["paths"].items()
        return {(method.upper(), path) for path, methods in paths if path.startswith(prefix) for method in methods}

    def operation(self, route: tuple[str, str]) -> Any:
        return self.document["paths"][route[1]][route[0].lower()]

    def route_of(self, call: Call) -> tuple[str, str] | None:
        path = call.url.partition("?")[0].removeprefix(self.origin)
        fitting = (it for it in self.routes("/") if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", it[1]), path))
        return max((it for it in fitting if it[0] == call.method), key=lambda it: -it[1].count("{"), default=None)

    def faults(self, call: Call) -> Iterator[str]:
        """What a reply has that its description does not say."""
        if not (route := self.route_of(call)):
            return
        responses = self.operation(route)["responses"]
        if call.status < 300 and str(call.status) not in responses:
            yield f"its status {call.status} is not described"
        described = responses[str(call.status)] if str(call.status) in responses else responses["default"]
        content = self.resolve(described).get("content")
        if call.status >= 400 and not content:
            content = self.resolve(responses["default"])["content"]
        if call.document is not None:
            yield from self.mismatches(call.document, (content or {}).get("application/json", {}).get("schema", False))
        elif call.root and (content or {}).get("application/xml", {}).get("schema", {}).get("xml") != {
            "name": call.root
        }:
            yield f"its root <{call.root}> is not described"

    def resolve(self, node: Any) -> Any:
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self.document["components"][kind][name]

    def mismatches(self, value: Any, schema: Any, path: str = "") -> Iterator[str]:
        """As much of JSON Schema as the descriptions use."""
        if isinstance(schema, bool):
            yield from () if schema else [f"{path or 'its body'} is not described"]
            return
        for part in [*schema.get("allOf", []), *([self.resolve(schema)] if "$ref" in schema else [])]:
            yield from self.mismatches(value, part, path)
        choices = schema.get("anyOf") or schema.get("oneOf")
        if choices and all(any(self.mismatches(value, choice, path)) for choice in choices):
            yield f"{path} fits none of its choices"
        names = schema.get("type", list(TYPES))
        if not any(type(value) in TYPES[name] for name in ([names] if isinstance(names, str) else names)):
            yield f"{path} is not {names}"
        elif value != schema.get("const", value):
            yield f"{path} is not {schema['const']}"
        elif isinstance(value, dict):
            yield from (f"{path} lacks {key}" for key in schema.get("required", []) if key not in value)
            for key, inner in schema.get("properties", {}).items():
                yield from self.mismatches(value[key], inner, f"{path}.{key}") if key in value else ()
        elif isinstance(value, list):
            for item in value:
                yield from self.mismatches(item, schema.get("items", True), f"{path}[]")
