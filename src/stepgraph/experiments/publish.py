"""Running a table by its name, and writing it in every format."""

import hashlib

from stepgraph.errors import StepgraphError
from stepgraph.evaluation.provenance import describe_file
from stepgraph.evaluation.tables import Report
from stepgraph.experiments.findings import CLAIMS, findings
from stepgraph.experiments.paper import LAYOUTS, build
from stepgraph.experiments.study import Study
from stepgraph.files import refuse_existing, write_file


def table_names(name: str) -> list[str]:
    """From "all", or from Roman or Arabic numerals with commas between them."""
    known = {numeral: numeral for numeral in LAYOUTS} | {str(n): numeral for n, numeral in enumerate(LAYOUTS, 1)}
    parts = [part.strip().removeprefix("TABLE").strip("- ") for part in name.upper().split(",")]
    if parts == ["ALL"]:
        return list(LAYOUTS)
    if not set(parts) <= set(known):
        raise StepgraphError(f"There is no table {name!r}: name one of I to XII, several as in I,II,X, or all.")
    return list(dict.fromkeys(known[part] for part in parts))


def publish(study: Study, name: str, *, overwrite: bool = False) -> Report:
    """Write `table-NAME` as .md, .csv, .tex and .json. Earlier tables are replaced unless someone has edited them."""
    paths = {suffix: study.folder / f"table-{name}.{suffix}" for suffix in ("md", "csv", "tex", "json")}
    written = study.folder / "runs" / "written"
    for path in () if overwrite else paths.values():
        if path.is_file() and not (written / describe_file(path)["sha256"]).exists():
            refuse_existing(path)
    study.used.clear()
    table = build(study, name)
    tables = [table, *([findings(study, name)] if name in CLAIMS else [])]
    report = Report(about={"seeds": list(study.seeds), "runs": dict(study.used)}, tables=tables)
    contents = {
        "md": report.markdown(),
        "csv": table.csv(),
        "tex": table.latex() + "\n",
        "json": report.to_json(),
    }
    for suffix, content in contents.items():
        write_file(written / hashlib.sha256(content.encode()).hexdigest(), "", overwrite=True)
        write_file(paths[suffix], content, overwrite=True)
    return report
