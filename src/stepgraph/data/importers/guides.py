"""The sets that give only their authors' order: the wikiHow summarisation corpus and MyFixit."""

import csv
import re
from collections.abc import Iterator, Set
from functools import partial
from pathlib import Path
from typing import Any

from stepgraph import limits
from stepgraph.data.importers.common import Raw, json_records, split_of
from stepgraph.data.records import Procedure, Step
from stepgraph.errors import StepgraphError, unreadable


def wikihow(path: Path) -> Iterator[Raw]:
    """`wikihowAll.csv` of Koupaee and Wang (2018): a row for each method, whose `headline` lists its steps."""
    rows = _headlines(path)
    titles = {title for _, title, _ in rows}
    for number, (line, title, headline) in enumerate(rows):
        convert = partial(_method, f"wikihow-{path.stem}-{number}", _article(title, titles), headline)
        yield Raw(f"{path}, line {line}", split_of(path.name), convert)


def _headlines(path: Path) -> list[tuple[int, str, str]]:
    rows = []
    usual_limit = csv.field_size_limit(limits.FILE_BYTES)
    try:
        with path.open(encoding="utf-8-sig") as stream:
            reader = csv.reader(stream)
            header = [name.strip().lower() for name in next(reader, [])]
            if not {"title", "headline"} <= set(header) or "sectionlabel" in header:
                raise StepgraphError(f"{path} lacks the columns of wikihowAll.csv (headline, title, text): name that.")
            line = reader.line_num + 1
            for cells in reader:
                row = dict(zip(header, cells, strict=False))
                if cells:
                    rows.append((line, row.get("title", "").strip(), row.get("headline", "")))
                line = reader.line_num + 1
    except (UnicodeDecodeError, csv.Error):
        raise StepgraphError(f"{path} is not a CSV file in UTF-8: fetch it again.") from None
    except OSError as error:
        raise unreadable(path, error) from None
    finally:
        csv.field_size_limit(usual_limit)
    return rows


def _article(title: str, titles: Set[str]) -> str:
    """The corpus glues each method's number to the title. Its siblings tell "Excel 20102" from "Excel 2007"."""
    for digits, sibling in ((2, "9"), (1, "2")):
        stem, number = title[:-digits], title[-digits:]
        if number.isdigit() and f"{stem}1" in titles and f"{stem}{sibling}" in titles:
            return stem
    return re.sub(r"(?<=[A-Za-z][a-z]{2})\d$", "", title)


def _method(name: str, goal: str, headline: str) -> Procedure:
    texts = [text for part in headline.split(",\n") if (text := " ".join(part.split()).rstrip(";,"))]
    if not texts:
        raise StepgraphError("its headline lists no step")
    steps = [Step(text=text) for text in texts]
    return Procedure(id=name, goal=goal, steps=steps, ordered=True, group=goal.casefold().removeprefix("how to "))


def myfixit(path: Path) -> Iterator[Raw]:
    """Nabizadeh et al. (2020). Pictures are not fetched: their addresses stay in each step's `image_urls`."""
    for place, record in json_records(path):
        yield Raw(place, split_of(path.name), partial(_manual, record))


def _manual(record: Any) -> Procedure:
    steps = [
        {"text": text, "image_urls": step.get("Images") or []}
        for step in sorted(record["Steps"], key=lambda step: step["Order"])
        if (text := _without_markup(step["Text_raw"]))
    ]
    fields = {
        "id": f"myfixit-{record['Guidid']}",
        "goal": record["Title"],
        "steps": steps,
        "ordered": True,
        "category": [name for name in reversed(record.get("Ancestors") or []) if name != "Root"] or None,
        "group": record.get("Category"),  # The manuals for one device share their first steps.
        "source": record.get("Url"),
        "tools": [tool["Name"] for tool in record.get("Toolbox") or ()],
    }
    return Procedure.model_validate(fields)


def _without_markup(text: str) -> str:
    """iFixit's wiki syntax: '''bold''', ''italic'', [address|label] and [[Page|label]]."""
    text = re.sub(r"\[+[^\[\]|]*\|([^\[\]|]*)[^\[\]]*\]+", r"\1", text)
    return " ".join(re.sub(r"'{3,}|(?<!\d)''", "", text).split())
