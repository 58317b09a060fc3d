"""JSON and JSON Lines: lists of steps, data set records, saved plans and schema.org data."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from stepgraph.data.records import Guide, Procedure, Step
from stepgraph.errors import StepgraphError, first_problem
from stepgraph.formats import columns
from stepgraph.formats.document import Document, one_line, tidy
from stepgraph.formats.saved import check_plan, is_plan, parse_json
from stepgraph.formats.schema_org import read_schema
from stepgraph.formats.tables import Row, read_rows
from stepgraph.graph.plans import PlanData

_STEPS = ("steps", "instructions", "directions", "tasks")
_SCHEMA_KEYS = {"@context", "@graph", "@type", "recipeInstructions"}
_OWN_FIELDS = frozenset(Step.model_fields) - {"minutes"}


def read(document: Document) -> Iterator[Guide | StepgraphError]:
    text = document.text
    if not text.strip():
        return
    try:
        value = parse_json(text, document)
    except StepgraphError as error:
        one_a_line = document.name.lower().endswith((".jsonl", ".ndjson")) and text.split(None, 1)[0] not in "[{"
        if not (one_a_line or "trailing characters" in str(error)):
            raise
        yield from read_json_lines(((n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()), document)
        return
    items = value if isinstance(value, list) else [value]
    if any(map(_is_schema, items)) and not all(_is_schema(item) and "recipeInstructions" in item for item in items):
        items = [{"@graph": items}]  # The parts of one page, and not a collection of recipes.
    yield from _read_items(
        ((f"item {n}" if isinstance(value, list) else "", v) for n, v in enumerate(items, 1)), document
    )


def read_json_lines(lines: Iterable[tuple[int, str | bytes]], document: Document) -> Iterator[Guide | StepgraphError]:
    def values() -> Iterator[tuple[str, Any]]:
        for number, line in lines:
            try:
                yield f"line {number}", parse_json(line, document, number)
            except StepgraphError as error:
                yield "", error

    return _read_items(values(), document)


def _read_items(items: Iterable[tuple[str, Any]], document: Document) -> Iterator[Guide | StepgraphError]:
    """Each record is a guide. Loose steps make one together, unless a broken line may have cost it a step."""
    loose: list[tuple[str, Any]] = []
    broken = records = False
    for place, item in items:
        if isinstance(item, StepgraphError):
            broken = True
            yield item
        elif _is_guide(item):
            records = True
            try:
                yield _guide(item, document, place)
            except StepgraphError as error:
                yield error
        else:
            loose.append((place, item))
            document.check_count(len(loose), "steps")
    if records:
        yield from (document.error('this record has no "steps": add them', place) for place, _ in loose)
    elif loose and not broken:
        yield from _step_lists(loose, document)


def _is_schema(item: Any) -> bool:
    return isinstance(item, dict) and not _SCHEMA_KEYS.isdisjoint(item)


def _is_guide(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    return (
        _is_schema(item) or is_plan(item) or any(k.lower() in _STEPS and isinstance(v, list) for k, v in item.items())
    )


def _guide(record: dict[str, Any], document: Document, place: str) -> Guide:
    if is_plan(record):
        return _from_plan(check_plan(PlanData, record, document, place), document, place)
    if _is_schema(record):
        if guide := read_schema(record, document):
            return guide
        raise document.error("there is no schema.org Recipe or HowTo with steps: save the whole page as HTML", place)
    fields = {name.lower(): value for name, value in record.items()}
    listed = next(fields[name] for name in _STEPS if isinstance(fields.get(name), list))
    found = list(_step_lists([(f"{place}, step {n}".lstrip(", "), v) for n, v in enumerate(listed, 1)], document))
    steps = [step for guide in found for step in guide.steps]
    goal = next((one_line(fields[n]) for n in ("goal", "title", "name") if isinstance(fields.get(n), str)), None)
    ordered = fields.get("ordered", "ingredients" in fields or any(guide.ordered for guide in found))
    try:
        if "edges" in fields or not isinstance(ordered, bool):
            checked = Procedure(id="", goal="-", steps=steps, edges=fields.get("edges"), ordered=ordered)
            ordered = checked.ordered
    except ValidationError as error:
        raise document.error(first_problem(error), place) from None
    return Guide(steps, goal or None, ordered, one_line(str(fields.get("id") or "")) or None)


def _step_lists(items: list[tuple[str, Any]], document: Document) -> Iterator[Guide]:
    """Steps in our own fields are taken as they are. Other objects are read as the rows of a table."""
    objects = [(place, {"text": item} if isinstance(item, str) else item) for place, item in items]
    for place, item in objects:
        if not isinstance(item, dict):
            raise document.error('a step must be a string or an object, such as {"text": "Boil water"}', place)
    header = list(dict.fromkeys(name for _, item in objects for name in item))
    roles = (*columns.ID, *columns.IMAGE, *columns.GOAL)
    foreign = (key for name in header if name not in _OWN_FIELDS and (key := columns.key(name)))
    labelled = not {"spans", "boxes"}.isdisjoint(header)
    if labelled or (
        not {"text", "image"}.isdisjoint(header)
        and not any(key in roles or key in columns.TEXT or columns.is_duration(key) for key in foreign)
    ):
        blank = {place for place, item in items if isinstance(item, str) and not item.strip()}
        yield Guide([_own_step(item, document, place) for place, item in objects if place not in blank])
        return
    document.check_count(len(header) * len(objects) // 10, "rows of ten cells")
    for place, item in objects:
        if isinstance(item.get("text"), list | dict):
            raise document.error("a step's text must be a string", place)
        if "text" in header and not item.get("text") and {*columns.IMAGE}.isdisjoint(map(columns.key, item)):
            raise document.error("a step needs a text, an image or both", place)
    rows = [Row(place, [item.get(name) for name in header]) for place, item in objects]
    yield from read_rows(header, rows, document)


def _own_step(fields: dict[str, Any], document: Document, place: str) -> Step:
    text, image = fields.get("text"), fields.get("image")
    if isinstance(text, str) and not fields.get("spans"):  # Spans count the characters as they stand.
        text = tidy(text)
    if isinstance(image, str):
        image = document.picture(image, place, needed=not text)
    return document.step(place, {**fields, "text": text, "image": image})


def _from_plan(plan: PlanData, document: Document, place: str) -> Guide:
    kept = {"text", "image", "id", "source", "minutes"}
    steps = [_own_step(step.fields | step.model_dump(include=kept), document, place) for step in plan.steps]
    return Guide(steps, plan.goal, plan.ordered)
