"""JSON values, and the saved plan that one may hold."""

import re
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from stepgraph import limits
from stepgraph.errors import first_problem
from stepgraph.formats.document import Document
from stepgraph.graph.plans import PlanData

P = TypeVar("P", bound=PlanData)
NOT_A_PLAN = "this is not a saved plan: if it is a guide, arrange it first with `stepgraph arrange GUIDE -o plan.json`"
_MAY_BE_JSON = re.compile(rb"[\s\x00\xef\xbb\xbf\xfe\xff]*+[{`]")
"""A brace or a code fence, after any byte-order mark and spaces, in UTF-8 or UTF-16."""


def parse_json(text: str | bytes, document: Document, line: int | None = None) -> Any:
    """`line` is the number of the line that `text` is, in JSON Lines."""
    try:
        value = from_json(text)
    except ValueError as error:
        problem, _, place = str(error).partition(" at line ")
        if "recursion" in problem:
            raise document.too_deep() from None
        row, column = [*re.findall(r"\d+", place), "1", "1"][:2]
        problem = problem.replace("EOF", "it ends")
        raise document.error(
            f"this is not valid JSON ({problem}): mend it", f"line {line or row}, column {column}"
        ) from None
    check_depth(value, document)
    return value


def check_depth(value: Any, document: Document) -> None:
    level = [value]
    for _ in range(limits.NESTING):
        parts = (part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list))
        level = [child for part in parts for child in part if isinstance(child, dict | list)]
        if not level:
            return
    raise document.too_deep()


def is_plan(value: Any) -> bool:
    return isinstance(value, dict) and str(value.get("format")).startswith("stepgraph.plan/")


def read_plan(kind: type[P], document: Document) -> P:
    if not _MAY_BE_JSON.match(document.data):  # Ahead of decoding, which would blame a workbook's encoding.
        raise document.error(NOT_A_PLAN)
    if len(re.findall(r'^\{"format": ?"stepgraph\.plan/', document.text, re.MULTILINE)) > 1:
        raise document.error("this is a batch of several plans: make them one with `stepgraph arrange --together`")
    value = parse_json(document.text, document) if document.text.lstrip().startswith("{") else {}
    if not is_plan(value):
        raise document.error(NOT_A_PLAN)
    return check_plan(kind, value, document)


def check_plan(kind: type[P], value: dict[str, Any], document: Document, place: str = "") -> P:
    if value["format"] != kind.model_fields["format"].default:
        raise document.error(f"the plan has the newer format {value['format'][:40]!r}: upgrade stepgraph", place)
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise document.error(f"the plan is damaged ({first_problem(error)}): mend it or make it again", place) from None
