"""The OpenAPI document, which pydantic derives from the operations' signatures."""

import inspect
import json
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from hull_tui.api.wire import CALLS, KEY, RELEASE, STREAM
from hull_tui.api.wire.catalog import Operation, operations
from hull_tui.api.wire.errors import ErrorAnswer

_KEY = {"type": "string", "maxLength": 255}
_LINES = "One JSON object a line: news, a page, {} as a sign of life, and last the result or the error."


@cache
def document() -> bytes:
    wanted: list[Any] = [("error", "serialization", TypeAdapter(ErrorAnswer))]
    for path, each in operations().items():
        wanted += [(path, "validation", TypeAdapter(each.arguments)), (path, "serialization", _answer_of(each))]
    schemas, shared = TypeAdapter.json_schemas(wanted, ref_template="#/components/schemas/{model}")
    failure = {"description": "Why it failed.", "content": _json(schemas["error", "serialization"])}
    paths = {
        path: {"post": _described(each, schemas[path, "validation"], schemas[path, "serialization"], failure)}
        for path, each in operations().items()
    }
    cancel = {
        "operationId": "calls.cancel",
        "summary": "Cancel your own call that has this idempotency key.",
        "parameters": [{"name": "key", "in": "path", "required": True, "schema": _KEY}],
        "responses": {"200": {"description": "It was asked to stop."}, "default": failure},
    }
    whole = {
        "openapi": "3.1.0",
        "info": {"title": "hull", "version": RELEASE},
        "servers": [{"url": "."}],  # beside this document, under whatever prefix a proxy adds
        "security": [{"token": []}],
        "paths": paths | {f"{CALLS}/{{key}}": {"delete": cancel}},
        "components": {"schemas": shared["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
    return json.dumps(whole).encode()


def _answer_of(operation: Operation) -> TypeAdapter[Any]:
    hint: Any = operation.result.model_fields["root"].annotation
    return TypeAdapter(list[hint] if operation.is_paged else hint)


def _described(operation: Operation, body: object, result: object, failure: object) -> dict[str, Any]:
    role, effect = operation.declaration.role, operation.declaration.effect
    answers = _json(result) | {STREAM: {"schema": {"description": _LINES}}}
    return {
        "operationId": operation.title,
        "tags": [operation.group or "workspace"],
        "description": f"{inspect.getdoc(operation.function) or ''}\n\nIt needs the role {role}.".strip(),
        "x-role": role,
        "x-effect": effect,
        "parameters": [{"name": KEY, "in": "header", "schema": _KEY}] * operation.alters,
        "requestBody": {"content": _json(body)},
        "responses": {"200": {"description": "Its result.", "content": answers}, "default": failure},
    }


def _json(schema: object) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
