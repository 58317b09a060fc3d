"""CPU time of each reader and writer at two sizes: python benchmarks/formats.py [STEPS]"""

import io
import json
import random
import sys
import time
import zipfile
from collections.abc import Callable
from functools import partial

import openpyxl

from stepgraph import Plan
from stepgraph.formats import parse_steps
from stepgraph.graph.plans import PlanStep
from stepgraph.render import FORMATS


def workbook(texts: list[str]) -> bytes:
    book, out = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in (["Step", "Minutes"], *([text, 5] for text in texts)):
        sheet.append(row)
    book.save(out)
    return out.getvalue()


def word(texts: list[str]) -> bytes:
    out, body = io.BytesIO(), "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in texts)
    names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {names}><w:body>{body}</w:body></w:document>")
    return out.getvalue()


FILES: dict[str, Callable[[list[str]], str | bytes]] = {
    "lines.txt": "\n".join,
    "prose.txt": " ".join,
    "list.md": lambda texts: "".join(f"1. {text}\n" for text in texts),
    "list.html": lambda texts: "<ol>" + "".join(f"<li>{text}</li>" for text in texts),
    "table.csv": lambda texts: "Step,Minutes\n" + "".join(f"{text},5\n" for text in texts),
    "table.xlsx": workbook,
    "lines.docx": word,
    "steps.jsonl": lambda texts: "\n".join(json.dumps({"text": text}) for text in texts),
    "recipe.json": lambda texts: json.dumps({"@type": "Recipe", "recipeInstructions": texts}),
}


def read(content: str | bytes, name: str, size: int) -> None:
    assert len(parse_steps(content, name).steps) == size


def measure(size: int) -> dict[str, float]:
    rng, texts = random.Random(0), [f"Tighten bolt {n} with the wrench for 2 minutes." for n in range(size)]
    steps = [
        PlanStep(index=n, text=text, depends_on=sorted({rng.randrange(max(0, n - 8), n) for _ in range(min(n, 2))}))
        for n, text in enumerate(texts)
    ]
    plan = Plan(goal="Build a bridge", steps=steps)
    jobs = {f"read {name}": partial(read, make(texts), name, size) for name, make in FILES.items()}
    jobs |= {f"write {format}": partial(plan.render, format) for format in FORMATS}
    jobs["schedule for 3 workers"] = partial(plan.schedule, 3)
    seconds = {}
    for name, job in jobs.items():
        start = time.process_time()
        job()
        seconds[name] = time.process_time() - start
    return seconds


def main() -> None:
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    measure(10)  # Pays for the imports.
    small, large = measure(size // 10), measure(size)
    print(f"| Job | {size // 10:,} steps (s) | {size:,} steps (s) |\n|---|---|---|")
    for name in small:
        print(f"| {name} | {small[name]:.2f} | {large[name]:.1f} |")


if __name__ == "__main__":
    main()
