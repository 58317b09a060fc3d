"""Files and pictures from clients. A file's name says its format, and is never used as a path."""

import tempfile
from itertools import filterfalse
from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import File, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from stepgraph.data.records import Guide, Step
from stepgraph.errors import StepgraphError
from stepgraph.formats import parse_guides
from stepgraph.formats.pictures import PICTURE_SUFFIXES
from stepgraph.formats.predecessors import stated_edges
from stepgraph.progress import log
from stepgraph.web.inputs import POOL_STEPS, WebStep
from stepgraph.web.pictures import PictureId
from stepgraph.web.refusals import Refusal
from stepgraph.web.remarks import collect_remarks
from stepgraph.web.routes import Server, answers_with, new_router

router = new_router("uploads")


class Reading(BaseModel):
    goal: str | None
    ordered: bool
    steps: list[WebStep]
    edges: list[tuple[int, int]] = Field(description="What a column of predecessors states, fit for `known.edges`.")
    guides: list[str] = Field(description="The names of all the guides in the files.")
    warnings: list[str] = Field(description="What was left out or assumed.")


class Picture(BaseModel):
    id: PictureId


@router.post("/read")
def read_files(files: Annotated[list[UploadFile], File()], server: Server, guide: str | None = None) -> Reading:
    """The steps in guides and pictures. A picture that no guide names becomes a step of its own.

    Several guides, such as the sheets of a workbook, are joined, unless `guide` names one of `guides`.
    """
    pictures: list[tuple[str, Path]] = []
    found: list[Guide] = []
    for file in filter(_is_picture, files):
        pictures.append((_name(file), server.pictures.require(server.pictures.add(file.file, _name(file)))))
    with tempfile.TemporaryDirectory(prefix="stepgraph-") as embedded:
        with collect_remarks() as warnings:
            for file in filterfalse(_is_picture, files):
                for one in parse_guides(file.file.read(), _name(file), pictures=dict(pictures), store=Path(embedded)):
                    if isinstance(one, StepgraphError):
                        raise one
                    found.append(one)
            guides = [one for one in found if guide in (None, one.source)]
            if guide is not None and not guides:
                raise StepgraphError("The files hold no such guide: name one of `guides`, or none.")
            steps = [step for one in guides for step in one.steps]
            named = {step.image for one in found for step in one.steps}
            loose = [Step(image=path, id=name) for name, path in pictures if path not in named]
            if len(steps) + len(loose) > POOL_STEPS:
                raise StepgraphError(
                    f"There are more than {POOL_STEPS:,} steps: make a library with `stepgraph index`."
                )
            for step in loose if guides else ():
                log.warning(
                    "No step names the picture %s, so it is a step of its own: if it is not one, remove it.", step.id
                )
            edges = stated_edges(guides)
        forward = all(before < after for before, after in edges)
        return Reading(
            goal=guides[0].goal if len(guides) == 1 else None,
            ordered=len(guides) == 1 and guides[0].ordered and forward and not loose,
            steps=[WebStep.of(step, server.pictures) for step in (*steps, *loose)],
            edges=edges,
            guides=list(dict.fromkeys(one.source for one in found if one.source)),
            warnings=warnings,
        )


@router.post("/pictures", status_code=201)
def add_picture(file: UploadFile, server: Server) -> Picture:
    """Store a picture. Give its id as a step's `image`."""
    return Picture(id=server.pictures.add(file.file, _name(file)))


@router.get("/pictures/{id}", **answers_with("image/jpeg"))
def get_picture(id: str, server: Server) -> Response:
    if path := server.pictures.find(id):
        return FileResponse(path, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=31536000"})
    raise Refusal(404, "There is no such picture.")


def _name(file: UploadFile) -> str:
    return PureWindowsPath(file.filename or "").name[-200:] or "The file"


def _is_picture(file: UploadFile) -> bool:
    return _name(file).lower().endswith(PICTURE_SUFFIXES)
