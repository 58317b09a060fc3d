"""The steps of a guide that is written as lists."""

from stepgraph.formats.blocks import Block


def list_steps(body: list[Block]) -> list[Block]:
    """Items, each with the lines, pictures and bulleted details that belong to it."""
    numbered = any(block.number is not None for block in body if block.kind == "item")
    steps: list[Block] = []
    for section in _sections(body):
        counted = any(block.kind == "item" and block.number is not None for block in section)
        if counted or steps or not numbered:  # Bullets ahead of a numbered list introduce it.
            steps += _section_steps(section, counted=counted)
    return steps


def _sections(body: list[Block]) -> list[list[Block]]:
    sections: list[list[Block]] = [[]]
    for block in body:
        if block.kind == "heading":
            sections.append([])
        else:
            sections[-1].append(block)
    return sections


def _section_steps(section: list[Block], *, counted: bool) -> list[Block]:
    steps: list[Block] = []
    last_item = max((i for i, block in enumerate(section) if block.kind == "item"), default=-1)
    joined = False  # Whether the block before this one went into a step.
    for position, block in enumerate(section):
        last = steps[-1] if steps else None
        if block.kind == "item" and (block.number is not None or not counted):
            if last and block.level > last.level and last.whole.endswith(":"):
                steps.pop()  # "Make the sauce:" only names the steps beneath it.
            steps.append(block)
        elif last is None:
            continue
        elif block.kind == "picture":
            last.picture = last.picture or block.picture
            last.text = last.text or block.text
        elif not (joined and block.tight) and position > last_item and last.whole and block.level <= last.level:
            joined = False  # A closing remark.
            continue
        elif counted or block.level > last.level or (block.tight and not block.text[:1].isupper()):
            _extend(last, block)
        elif block.tight:
            steps.append(block)  # Someone forgot a bullet.
        joined = True
    return steps


def _extend(step: Block, block: Block) -> None:
    end = (step.more[-1] if step.more else step.text)[-1:]
    if block.kind == "item" and end.isalnum():
        if step.more:
            step.more[-1] += ";"
        else:
            step.text += ":"
    step.more.append(block.text)
    step.picture = step.picture or block.picture
