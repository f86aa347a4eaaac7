"""`make docs`: writes what the code declares into the reference pages, schemas and dashboard."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec
from prometheus_client.metrics import MetricWrapperBase
from pydantic.fields import FieldInfo

from deadpan.messages.alert import Alert
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import DeadLetter
from deadpan.messages.verdict import Verdict
from deadpan.scoring.policy import Policy
from deadpan.worker.batch import MEANINGS
from deadpan.worker.config.settings import Settings
from deadpan.worker.config.values import write_duration
from deadpan.worker.platforms import metrics as feed_metrics
from deadpan.worker.service import metrics
from deadpan.worker.store.lifetimes import lifetimes
from deadpan.worker.web.openapi import describe_api
from deploy.grafana import dashboard

ROOT = Path(__file__).parents[1]
MESSAGES = {"verdict": Verdict, "alert": Alert, "comment": Comment, "dead-letter": DeadLetter}
_PAGES = "settings", "metrics", "messages", "operations"
_BLOCK = re.compile(r"(<!-- make docs: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def generated() -> dict[Path, str]:
    """Each file that is generated, whole or between its markers, as it should read."""
    schemas = {name: _schema(message) for name, message in MESSAGES.items()}
    # The class allows a comment with no id, as in a file. On a topic it needs one.
    schemas["comment"]["required"].insert(0, "id")
    schemas["comment"]["required"].remove("body")
    schemas["comment"]["anyOf"] = [
        {"required": ["body"]},
        {"required": ["type"], "properties": {"type": {"const": "deletion"}}},
    ]
    id_field = schemas["comment"]["properties"]["id"]
    schemas["comment"]["properties"]["id"] = {
        "description": id_field["description"],
        "type": "string",
        "minLength": 1,
    }
    tables = {
        "settings": _table(
            ["Variable", "Default", "Meaning"],
            (_field(f"DEADPAN_{n.upper()}", f) for n, f in Settings.model_fields.items()),
        ),
        "policy": _table(
            ["Key", "Default", "Meaning"], (_field(*item) for item in Policy.model_fields.items())
        ),
        "metrics": _table(["Metric", "Type", "Labels", "Meaning"], _metric_rows()),
        "lifetimes": _table(
            ["Table", "A row lasts"],
            sorted((f"`{table.name}`", lifetime.note) for table, lifetime in lifetimes().items()),
        ),
        "outcomes": _table(["Outcome", "Meaning"], ((f"`{o}`", m) for o, m in MEANINGS.items())),
    } | {
        name: _table(["Field", "Type", "Meaning"], _message_rows(schema, schema["$defs"]))
        for name, schema in schemas.items()
    }
    files = {
        page: _BLOCK.sub(lambda found: found[1] + tables[found[2]] + found[3], page.read_text())
        for page in (ROOT / "docs" / f"{name}.md" for name in _PAGES)
    }
    for name, schema in (schemas | {"openapi": describe_api()}).items():
        text = msgspec.json.format(msgspec.json.encode(schema)).decode()
        files[ROOT / "docs" / "schemas" / f"{name}.json"] = f"{text}\n"
    return files | {ROOT / "deploy/grafana/dashboards/deadpan.json": dashboard.render()}


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join(f"| {' | '.join(' '.join(cell.split()) for cell in line)} |\n" for line in lines)


def _field(name: str, field: FieldInfo) -> list[str]:
    meaning = field.description or ""
    if get_origin(field.annotation) is Literal:
        meaning += f" One of {', '.join(f'`{c}`' for c in get_args(field.annotation))}."
    return [f"`{name}`", "" if field.default is None else f"`{_written(field.default)}`", meaning]


def _written(value: object) -> str:
    if isinstance(value, timedelta):
        return write_duration(value)
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _metric_rows() -> Iterator[list[str]]:
    declared = [*vars(metrics).items(), *vars(feed_metrics).items()]
    for value in (value for name, value in declared if name.isupper() and name[0] != "_"):
        group = value if isinstance(value, feed_metrics.SiteMetrics) else [value]
        for metric in (metric for metric in group if isinstance(metric, MetricWrapperBase)):
            [family] = metric.describe()
            name = family.name + ("_total" if family.type == "counter" else "")
            labels = ", ".join(f"`{label}`" for label in metric._labelnames)
            yield [f"`{name}`", family.type, labels, family.documentation]


def _schema(message: type) -> dict[str, Any]:
    _, definitions = msgspec.json.schema_components([message])
    shape = definitions.pop(message.__name__)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **shape,
        "$defs": definitions,
    }


def _message_rows(shape: dict, definitions: dict, prefix: str = "") -> Iterator[list[str]]:
    for name, field in shape["properties"].items():
        choices = sorted(field.get("anyOf", [field]), key=lambda c: c.get("type") == "null")
        kinds = (
            " or ".join(f"`{value}`" for value in c.get("enum", ())) or c.get("type", "object")
            for c in choices
        )
        yield [f"`{prefix}{name}`", " or ".join(kinds), field["description"]]
        for choice in choices:
            if inner := choice.get("items", choice).get("$ref"):
                path = f"{prefix}{name}{'[]' if 'items' in choice else ''}."
                yield from _message_rows(definitions[inner.rpartition("/")[2]], definitions, path)


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
