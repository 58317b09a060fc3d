"""The files of a data set."""

from pathlib import Path

from stepgraph.errors import StepgraphError


def is_data_file(path: Path) -> bool:
    return path.name.lower().endswith((".jsonl", ".jsonl.gz"))


def split_files(path: Path) -> list[Path]:
    """`path` itself if it is a file, and otherwise the data files in the folder, training data first."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if is_data_file(file) and not file.name.startswith(".")]
    if not files:
        raise StepgraphError(f"{path} holds no .jsonl or .jsonl.gz file: name a data file or its folder.")
    return sorted(files, key=lambda file: (not file.name.startswith("train"), file.name))
