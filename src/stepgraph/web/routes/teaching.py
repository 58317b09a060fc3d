"""Teaching, and choosing the model that answers."""

from pydantic import BaseModel, ConfigDict

from stepgraph.errors import StepgraphError
from stepgraph.training.teaching import check_teachable
from stepgraph.training.teaching_report import FEWEST
from stepgraph.web.inputs import Body
from stepgraph.web.lessons import Round
from stepgraph.web.refusals import Refusal
from stepgraph.web.routes import Server, new_router

router = new_router("teaching")


class Teaching(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    model: str
    """The model that answers."""
    original: str
    lesson: int | None
    """The round that made it, or null for the original."""
    corrections: int
    obstacle: str | None
    """Why teaching cannot start now."""
    rounds: list[Round]


class Choice(Body):
    lesson: int | None
    """The id of a round that came out better, or null for the original model."""


@router.get("/teaching")
def get_teaching(server: Server) -> Teaching:
    serving, obstacle = server.serving, None
    checked = {(one.dataset, one.record or one.id) for one in server.saved.summaries() if one.labelled_by}
    try:
        check_teachable(serving.base.folder)
    except StepgraphError as error:
        obstacle = str(error)
    if obstacle is None and len(checked) < FEWEST:
        obstacle = f"Teaching needs at least {FEWEST} checked plans, and works best with 30 or more."
    return Teaching(
        model=serving.current.name,
        original=serving.base.name,
        lesson=serving.current.lesson,
        corrections=len(checked),
        obstacle=obstacle,
        rounds=serving.lessons.all(),
    )


@router.post("/teaching", status_code=202)
def start_teaching(server: Server) -> Round:
    """Fine-tune the original model on all corrections, in the background, and compare it with the one in use."""
    if obstacle := get_teaching(server).obstacle:
        raise Refusal(409, obstacle)
    serving = server.serving
    return serving.lessons.start(
        server.corrections(), base=serving.base.folder, in_use=serving.current.folder, device=server.settings.device
    )


@router.delete("/teaching", status_code=204)
def stop_teaching(server: Server) -> None:
    server.serving.lessons.stop()


@router.put("/model")
def choose_model(choice: Choice, server: Server) -> Teaching:
    server.serving.choose(choice.lesson)
    return get_teaching(server)
