"""The plan that users hold: its content, and the ways to save, show and schedule it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from stepgraph.errors import StepgraphError
from stepgraph.files import write_file
from stepgraph.graph.plans import PlanData
from stepgraph.render import PictureAccess, any_picture, file_content, format_of, render

if TYPE_CHECKING:
    from stepgraph.render.schedules import PlanSchedule


class Plan(PlanData):
    """Which steps belong to a goal, which must wait for which, and why."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A plan that was saved as JSON."""
        from stepgraph.formats.document import Document
        from stepgraph.formats.saved import NOT_A_PLAN

        if os.path.isdir(path):  # noqa: PTH112  This one never raises.
            raise StepgraphError(f"{path} is a folder, so {NOT_A_PLAN}.")
        return cls.parse(Document.open(Path(path)).content, str(path))

    @classmethod
    def parse(cls, content: bytes | str, name: str = "The text") -> Self:
        """As `load`, from the file's content. Errors call it `name`."""
        from stepgraph.formats.document import Document
        from stepgraph.formats.saved import read_plan

        return read_plan(cls, Document(name, content))

    @classmethod
    def together(cls, plans: Iterable[PlanData], goal: str | None = None) -> Self:
        """Plans that are carried out at once, such as the dishes of a meal. No step waits for another plan's.

        Indices count on from plan to plan, and each step's field `guide` holds the goal of its own plan.
        """
        from stepgraph.graph.together import join

        return join(cls, list(plans), goal)

    def save(self, path: str | os.PathLike[str], format: str | None = None, *, overwrite: bool = False) -> None:
        """The suffix chooses the format; only JSON loads again. Saving the same content twice is no error."""
        path = Path(path)
        format = format or format_of(path)
        content = file_content(self.render(format), format)
        if path.is_file() and not overwrite:
            if path.stat().st_size == len(content) and path.read_bytes() == content:
                return
            raise StepgraphError(f"{path} already exists: choose another name, or pass overwrite=True.")
        write_file(path, content, overwrite=overwrite)

    def render(self, format: str = "text", *, pictures: PictureAccess = any_picture) -> str:
        """`pictures` maps a step's image to the file that may be read for it, or to None."""
        return render(self, format, pictures=pictures)

    def schedule(self, workers: int | None = None, done: Iterable[int] = ()) -> "PlanSchedule":
        """Times, slack and the critical path for the steps whose indices are not in `done`."""
        from stepgraph.graph.schedule import schedule
        from stepgraph.render.schedules import PlanSchedule

        return PlanSchedule.of(self, schedule(self, workers=workers, done=done))

    def __str__(self) -> str:
        return self.render("text").rstrip("\n")

    def _repr_svg_(self) -> str:
        return self.render("svg")

    def _repr_html_(self) -> str:
        return f'<div style="overflow-x:auto">{self.render("svg")}</div>'
