"""What the columns of a table, or the keys of a JSON step, mean; and reading a duration from one."""

import re
from collections.abc import Iterable
from datetime import time, timedelta
from functools import lru_cache
from typing import Any

from stepgraph.formats.document import Document, one_line
from stepgraph.graph.durations import UNITS, parse_minutes
from stepgraph.progress import log

# Where several columns could play one part, the earliest name here wins.
TEXT = (
    *("text", "step text", "instruction", "instructions", "work instruction", "work instructions", "step description"),
    *("step", "steps", "action", "task", "tasks", "task name", "direction", "directions", "caption", "description"),
    *("task description", "operation description", "activity", "operation", "step name", "what to do", "procedure"),
    *("method", "arbeitsschritt", "schritt", "anweisung", "beschreibung", "étape", "paso"),
    *("op description", "work description", "work element", "process step", "name", "title"),
)
NUMBER = ("step", "step no", "step nr", "step number", "step #", "#", "no", "nr", "number", "order", "seq", "sequence")
_COUNTED = ("no", "nr", "number", "#", "seq")
OPERATION = ("op", "op no", "operation", "oper", *(f"{a} {b}" for a in ("op", "oper", "operation") for b in _COUNTED))
"""What a routing calls its step numbers."""
OTHER_NUMBER = (*OPERATION, *(f"{a} {b}" for a in ("task", "seq", "sequence") for b in _COUNTED))
ID = ("id", "step id", "task id", "key", "ref", *NUMBER, *OPERATION, "schritt", "étape", "paso", *OTHER_NUMBER)
IMAGE = ("image", "picture", "photo", "img", "images", "image path", "image file", "file name", "filename", "file")
GOAL = ("goal", "guide", "recipe", "procedure", "title")
TITLE = ("work instruction", "work instructions", "process", "job", "routing", "sop")
"""Labels ahead of a title, as in "Work instruction: Fit the pump"."""
_OF_PARTS = frozenset({"name", "title", "description"})
_LABEL_WORDS = frozenset(
    "value values detail details data info information general main basic other input inputs output outputs field "
    "fields columns group section category attributes properties identification planning schedule timing times "
    "estimates resources people status and".split()
).union(*(name.split() for name in (*TEXT, *ID, *IMAGE, "time", "duration")))
_TIME = re.compile(
    r"(?:(?:est|estimated|std|standard|cycle|step|task) )?(?:duration|time|takes|dauer|zeit|durée)\b(.*)"
)
_WORK = frozenset("run labor labour process processing op operation work assembly std standard cycle est".split())
_CLOCK = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d))?")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NOTHING = frozenset({"", "-", "–", "?", "n/a", "na", "nan", "none", "null", "tbd"})


@lru_cache(maxsize=1024)
def key(name: str) -> str:
    """ "Step_No." gives "step no"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID$)", " ", one_line(name)).lower()))


def is_header(cells: list[str]) -> bool:
    """Short names, of which one is a name for the steps' text or pictures."""
    names = [key(cell[:100]) for cell in cells[:200]]
    return any(name in TEXT or name in IMAGE for name in names) and all(name.count(" ") < 8 for name in names)


def names_steps(keys: Iterable[str]) -> bool:
    """Whether a header surely stands over steps. A list of parts has a "Name" or a "Description" too."""
    names = set(keys)
    texts = names.intersection(TEXT)
    return bool(texts - _OF_PARTS or (texts and names.intersection(OPERATION)))


def is_group_label(text: str) -> bool:
    """Words about a table, such as "Task details", and not about a task."""
    return _LABEL_WORDS.issuperset(key(text[:100]).split())


def is_duration(name: str) -> bool:
    return is_plain_duration(name) or _is_work_time(name)


def mentions_time(name: str) -> bool:
    """As "setup time" and "ct s" do. An "m" or a "d" is more often a length."""
    words = name.split()
    return bool({"time", "duration"}.intersection(words) or (UNITS.keys() - {"m", "d"}).intersection(words[1:][-1:]))


def _is_work_time(name: str) -> bool:
    """Such as "run time min" and "labor hours"."""
    rest = [word for word in name.split() if word not in _WORK]
    return mentions_time(name) and (is_plain_duration(" ".join(rest)) or (len(rest) == 1 and rest[0] in UNITS))


def is_plain_duration(name: str) -> bool:
    match = _TIME.fullmatch(name)
    words = match[1].split() if match else []
    return (len(name) > 2 and name in UNITS) or (
        bool(match) and all(word in UNITS or word in ("in", "hh", "mm", "ss", "required", "needed") for word in words)
    )


def unit_of(name: str) -> float | None:
    """Minutes in the unit that a header names. For "h:mm" and "mm:ss" that is the part before the colon."""
    units = UNITS | {"hh": 60.0, "mm": 1.0}
    return next((units[word] for word in key(name).split() if word in units), None)


def read_minutes(value: Any, unit: float | None, document: Document, place: str) -> float | None:
    """A bare number counts in `unit`, or else in minutes. What could mean two durations is refused."""
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    if isinstance(value, timedelta):
        return value.total_seconds() / 60
    typed = one_line(str(value))[:100]
    text = re.sub(r"(?<=\d) (?=\d{3}\b)", "", typed.translate(_FULL_WIDTH).lower())
    if text in _NOTHING:
        return None
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2},\d{3}|[1-9]\d{0,2}\.\d00", text):
        raise document.error(f"the duration {typed!r} can be read in two ways: write it like 1200 or 1.2", place)
    if clock := _CLOCK.fullmatch(text):
        if clock[3] is None and unit not in (1, 60):
            raise document.error(f"the duration {typed!r} may be h:mm or mm:ss: add one of these to the header", place)
        return (int(clock[1]) + int(clock[2]) / 60 + int(clock[3] or 0) / 3600) * (60 if clock[3] else unit or 1)
    if grouped := re.fullmatch(r"(\d{1,3}(?:([.,])\d{3})+)(?!\2)[.,](\d+)", text):
        text = f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}"
    if re.fullmatch(r"\d*[.,]?\d+(?:e[-+]?\d{1,2})?", text):
        return float(text.replace(",", ".")) * (unit or 1)
    if (minutes := parse_minutes(text)) is not None:
        return minutes
    if (amount := parse_minutes(f"{text} min")) is not None:
        return amount * (unit or 1)
    log.warning("%s: %r is not a duration such as 5 or 1 h 30 min, so it is not used.", document.at(place), typed)
    return None
