"""The steps of a guide that is written as lists."""

from stepgraph.formats.blocks import Block
from stepgraph.formats.prose import is_closed


def list_steps(body: list[Block]) -> tuple[list[Block], list[Block]]:
    """Items, each with the lines, pictures and bulleted details that belong to it; and the text that is left over."""
    numbers = [block.number for block in body if block.kind == "item" and block.number is not None]
    numbered = len(numbers) > 1 or numbers == [1]  # One stray "Step 15:" among bullets makes no numbered list.
    steps: list[Block] = []
    skipped: list[Block] = []
    for section in _sections(body):
        counted = numbered and any(block.kind == "item" and block.number is not None for block in section)
        if counted or steps or not numbered:
            steps += _section_steps(section, skipped, counted=counted)
        else:  # Bullets ahead of a numbered list introduce it.
            skipped += section
    return steps, [block for block in skipped if block.kind != "picture"]


def _sections(body: list[Block]) -> list[list[Block]]:
    sections: list[list[Block]] = [[]]
    for block in body:
        if block.kind == "heading":
            sections.append([])
        else:
            sections[-1].append(block)
    return sections


def _section_steps(section: list[Block], skipped: list[Block], *, counted: bool) -> list[Block]:
    steps: list[Block] = []
    last_item = max((i for i, block in enumerate(section) if block.kind == "item"), default=-1)
    for position, block in enumerate(section):
        last = steps[-1] if steps else None
        attached = block.tight and not (skipped and skipped[-1] is section[position - 1])
        if block.kind == "item" and (block.number is not None or not counted):
            if last and block.level > last.level and last.whole.endswith(":"):
                steps.pop()  # "Make the sauce:" only names the steps beneath it.
            steps.append(block)
        elif last is None:
            skipped.append(block)
        elif block.kind == "picture":
            last.picture = last.picture or block.picture
        elif position > last_item and not attached and (last.text or last.more) and block.level <= last.level:
            skipped.append(block)  # A closing remark.
        elif counted or block.level > last.level or (block.tight and not block.text[:1].isupper()):
            _extend(last, block)
        elif attached or not is_closed(block.text):
            steps.append(block)  # Someone forgot a bullet.
        else:
            skipped.append(block)
    return steps


def _extend(step: Block, block: Block) -> None:
    end = (step.more[-1] if step.more else step.text)[-1:]
    if block.kind == "item" and end.isalnum():
        if step.more:
            step.more[-1] += ";"
        else:
            step.text += ":"
    step.more.append(block.text)
