import io

import pytest
from PIL import Image
from web.support import GOAL, ROBOT, STEPS, picture, save

from stepgraph import Guide, Known, Library, Step
from stepgraph.render import FORMATS

POOL = ["Boil water for coffee", "Wax the car", "Grind the coffee", "Pour water on the coffee"]


def read(client, **files):
    return client.post("/api/read", files=[("files", (name.replace("_", "."), data)) for name, data in files.items()])


def test_plan_and_arrange_answer_as_python_does(client, word_planner):
    planned = client.post("/api/plan", json={"goal": "Make coffee", "steps": POOL, "known": {"include": [1]}})
    assert planned.json() == word_planner.plan("Make coffee", POOL, known=Known(include=[1])).to_dict()
    arranged = client.post("/api/arrange", json={"goal": GOAL, "steps": STEPS, "ordered": True, "caution": 0.9})
    assert arranged.json() == word_planner.arrange(GOAL, STEPS, ordered=True, caution=0.9).to_dict()


def test_a_plan_can_be_scheduled_and_rendered_in_every_format(client):
    steps = [{"text": text, "minutes": 10} for text in STEPS]
    plan = client.post("/api/arrange", json={"goal": 'Tea"\r\nX: y', "steps": steps, "ordered": True}).json()
    assert client.post("/api/schedule", json={"plan": plan}).json()["minutes"] == 30
    assert client.post("/api/schedule", json={"plan": plan, "done": [0, 1]}).json()["ready"] == [2]
    for name, format in FORMATS.items():
        answer = client.post("/api/render", params={"format": name}, json=plan)
        assert "Boil" in answer.text
        assert answer.headers["content-disposition"] == f'attachment; filename="tea-x-y{format.suffix}"'


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"goal": "", "steps": ["a"]}', 422, "The goal is empty"),
        ('{"goal": "g", "steps": []}', 422, "is empty"),
        ('{"goal": "g", "steps": [" "]}', 422, "steps.0: a step needs a text"),
        ('{"goal": "g", "library": "nowhere"}', 404, "no such library"),
        ('{"goal": "g", "steps": ["a"], "caution": NaN}', 400, "not JSON"),
        ('{"goal": "\\ud800", "steps": ["a"]}', 400, "not JSON"),
        pytest.param("[" * 100_000, 400, "not JSON", id="nesting"),
    ],
)
def test_a_mistake_gets_one_sentence(client, body, status, words):
    answer = client.post("/api/plan", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == status
    assert words in answer.json()["detail"]


def test_a_guide_finds_its_pictures_among_the_uploads(client):
    guide = b"# Mend a tyre\n\n1. Find the hole ![](photos/hole.png)\n2. Glue the patch\n"
    found = read(client, tyre_md=guide, hole_png=picture("red"), spare_png=picture("blue")).json()
    assert found["goal"] == "Mend a tyre"
    assert [(step["text"], bool(step["image"])) for step in found["steps"]] == [
        ("Find the hole", True),
        ("Glue the patch", False),
        (None, True),
    ]
    plan = client.post("/api/arrange", json={"goal": found["goal"], "steps": found["steps"]}).json()
    assert {step["image"] for step in plan["steps"]} == {step["image"] for step in found["steps"]}


def test_a_spreadsheets_columns_reach_the_plan(client):
    found = read(
        client, jobs_csv=b"id,step,minutes,tool\nA1,Drill the holes,4,drill\nA2,Fit the shelf,6,level\n"
    ).json()
    plan = client.post("/api/arrange", json={"goal": "Shelf", "steps": found["steps"], "ordered": True}).json()
    assert [(step["id"], step["minutes"], step["fields"]) for step in plan["steps"]] == [
        ("A1", 4, {"tool": "drill"}),
        ("A2", 6, {"tool": "level"}),
    ]


def test_a_photo_is_stored_upright_and_without_its_metadata(client):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "taken at home"})
    stored = client.post("/api/pictures", files={"file": ("a.jpg", picture(format="JPEG", exif=exif))}).json()
    content = client.get(f"/api/pictures/{stored['id']}").content
    assert Image.open(io.BytesIO(content)).size == (60, 80)
    assert b"taken at home" not in content
    refused = client.post("/api/pictures", files={"file": ("b.png", b"not a picture")})
    assert (refused.status_code, refused.json()["detail"][:22]) == (422, "b.png is not a picture")


def test_a_path_from_a_client_is_never_read(client, tmp_path):
    private = tmp_path / "private.png"
    private.write_bytes(picture())
    for step in ({"image": str(private)}, {"text": "a", "fields": {"image": str(private)}}):
        assert client.post("/api/arrange", json={"goal": "g", "steps": [step]}).status_code == 422
    assert read(client, a_md=f"1. Look ![]({private})\n2. Leave".encode()).json()["steps"][0]["image"] is None
    assert client.get("/api/pictures/..%2Fworkspace.sqlite").status_code == 404

    def page_for(image):
        plan = {"goal": "g", "steps": [{"index": 0, "text": "a", "image": image}]}
        return client.post("/api/render?format=html", json=plan).text

    uploaded = client.post("/api/pictures", files={"file": ("a.png", picture())}).json()["id"]
    assert "data:image/jpeg" in page_for(uploaded)
    assert "data:image/jpeg" not in page_for(str(private)) + page_for("../../private.png")


def test_a_library_is_known_by_name_and_shows_no_paths(start, tmp_path, word_planner):
    (tmp_path / "beans.png").write_bytes(picture())
    steps = [Step(text="Grind the coffee", image=tmp_path / "beans.png"), Step(text="Brew the coffee")]
    guides = [
        Guide(steps, "Make coffee", True, str(tmp_path / "coffee.md")),
        Guide([Step(text="Wax the car")], "Clean a car", True, str(tmp_path / "car.md")),
    ]
    Library.create(tmp_path / "library").add(guides, word_planner)
    client = start(libraries={"home": tmp_path / "library"})
    assert client.get("/api/libraries").json() == [{"name": "home", "steps": 3}]
    answer = client.post("/api/saved/plan", json={"goal": "Make coffee", "library": "home"})
    assert str(tmp_path) not in answer.text
    kept = [step for step in answer.json()["sheet"]["steps"] if step["kept"]]
    assert [step["text"] for step in kept] == ["Grind the coffee", "Brew the coffee"]
    assert client.get(f"/api/pictures/{kept[0]['image']}").status_code == 200
    assert save(client, answer.json(), labelled_by=ROBOT).status_code == 200
    assert client.app.state.services.corrections()[0].distractors is None
