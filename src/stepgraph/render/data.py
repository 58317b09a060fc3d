"""Plans for other programs: JSON, CSV, workbooks and GraphML."""

import csv
import io
import json
import re
from typing import Any

from stepgraph.graph.plans import PlanData
from stepgraph.render.wording import printable, tags

# JSON escapes the first 32 control characters itself, but these can steer a terminal as well.
_RAW_CONTROL = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_EXCEL_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel would read "_x0041_" as "A".


def to_json(plan: PlanData) -> str:
    """One step a line, which people can read and compare."""
    fields = []
    for name, value in plan.to_dict().items():
        if isinstance(value, list) and value:
            fields.append(f'  "{name}": [\n' + ",\n".join(f"    {json_line(item)}" for item in value) + "\n  ]")
        else:
            fields.append(f'  "{name}": {json_line(value)}')
    return "{\n" + ",\n".join(fields) + "\n}\n"


def json_line(value: Any) -> str:
    return _RAW_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def plan_schema() -> dict[str, Any]:
    """The JSON Schema that docs/plan.schema.json publishes."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **PlanData.model_json_schema()}


def to_csv(plan: PlanData) -> str:
    """`predecessors` names steps by the column `id`."""
    tag, stage = tags(plan), _stage_numbers(plan)
    rows: list[dict[str, Any]] = []
    for step in plan.steps:
        row = {
            "id": tag[step.index],
            "text": step.text,
            "predecessors": ";".join(tag[index] for index in step.depends_on),
            "stage": stage[step.index],
            "index": step.index,
            "relevance": step.relevance,
            "minutes": step.minutes,
            "image": step.image,
            "source": step.source,
            "original id": step.id if step.id != tag[step.index] else None,
        }
        rows.append(row | {f"original {name}" if name in row else name: value for name, value in step.fields.items()})
    filled = {name for row in rows for name, value in row.items() if value is not None}
    always = ["id", "text", "predecessors", "stage", "index"]
    names = list(dict.fromkeys([*always, *(name for row in rows for name in row if name in filled)]))
    return csv_table([names, *([row.get(name) for name in names] for row in rows)])


def csv_table(rows: list[list[Any]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(spreadsheet_cell, row) for row in rows)
    return out.getvalue()


def xlsx_table(rows: list[list[Any]], title: str) -> bytes:
    """One sheet, whose first row is the header. A cell has a type, so text needs no apostrophe in it."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    book, wrapped = Workbook(), Alignment(vertical="top", wrap_text=True)
    sheet = book.active
    sheet.title, sheet.freeze_panes = title, "A2"
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values, 1):
            cell = sheet.cell(row, column)
            cell.alignment = wrapped
            if isinstance(value, str) and value:
                cell.value = _EXCEL_ESCAPE.sub("_x005F_", printable(value))
                cell.data_type = "s"  # openpyxl takes "=1+1" for a formula, and "#N/A" for an error.
                cell.quotePrefix = True  # It stays text when the cell is edited, too.
            elif value != "":
                cell.value = value
    for cells in sheet.columns:
        cells[0].font = Font(name=cells[0].font.name, size=cells[0].font.size, bold=True)
        longest = max(len(str(cell.value or "")) for cell in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(longest, 60) + 4
    sheet.auto_filter.ref = sheet.dimensions
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def spreadsheet_cell(value: Any) -> str | float:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    value = _scalar("" if value is None else value)
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula and not re.fullmatch(r"-\d+(\.\d+)?", str(value)) else value


def to_graphml(plan: PlanData) -> str:
    import networkx as nx

    graph, stage = plan.to_networkx(), _stage_numbers(plan)
    graph.graph["goal"] = printable(plan.goal)
    for step in plan.steps:
        own = {"label": step.label, "stage": stage[step.index]} | step.model_dump(
            include={"text", "image", "source", "relevance", "minutes"}
        )
        own["step_id"] = step.id
        fields = {f"original {name}" if name in own else printable(name): value for name, value in step.fields.items()}
        graph.nodes[step.index].clear()
        graph.nodes[step.index].update({name: _scalar(v) for name, v in (own | fields).items() if v is not None})
    out = io.BytesIO()
    nx.write_graphml_xml(graph, out)
    return out.getvalue().decode()


def _scalar(value: Any) -> str | float:
    if isinstance(value, int | float):
        return value
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))


def _stage_numbers(plan: PlanData) -> dict[int, int]:
    return {index: number for number, stage in enumerate(plan.stages(), 1) for index in stage}
