"""The API's OpenAPI description, made from the routes' own types."""

from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec

from deadpan import __version__
from deadpan.worker.web.api import ROUTES
from deadpan.worker.web.shapes import Error

_REFERENCE = "#/components/schemas/{name}"


def shapes_of(handler: Callable[..., object]) -> tuple[Any, Any]:
    """Return the types of a route's request and of its answer."""
    hints = get_type_hints(handler)
    return hints["asked"], hints["return"]


def describe_api() -> dict[str, Any]:
    types = [Error, *(shape for handler in ROUTES.values() for shape in shapes_of(handler))]
    references, schemas = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    reference = dict(zip(types, references, strict=True))

    def as_json(shape: Any) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": reference[shape]}}}

    paths = {}
    for (method, path), handler in ROUTES.items():
        asked, answer = shapes_of(handler)
        operation: dict[str, Any] = {"operationId": handler.__name__, "summary": handler.__doc__}
        if method == "GET":
            fields = schemas[asked.__name__]["properties"].items()
            operation["parameters"] = [{"name": n, "in": "query", "schema": s} for n, s in fields]
        else:
            operation["requestBody"] = {"required": True, **as_json(asked)}
        operation["responses"] = {
            "200": {"description": "The answer.", **as_json(answer)},
            "default": {"description": "The cause of a failure.", **as_json(Error)},
        }
        paths[path] = {method.lower(): operation}
    return {
        "openapi": "3.1.0",
        "info": {"title": "deadpan", "version": __version__},
        "servers": [{"url": ".."}],
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
