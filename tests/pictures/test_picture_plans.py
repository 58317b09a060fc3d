import random

import numpy as np
import pytest
from doubles import WordScorer
from PIL import ExifTags, Image

from stepgraph import Planner, Request, Step, StepgraphError, limits
from stepgraph.data.pictures import open_picture
from stepgraph.models.encoders import vision
from stepgraph.models.pictures import PictureScorer
from stepgraph.models.pictures_fit import MOST_SMOOTHED, log_odds, smooth, standard_fit
from stepgraph.models.settings import VisionSettings


class WordsOnly(WordScorer):
    sees_pictures = False

    def relevance(self, problems):
        assert all(problem.steps and all(step.text for step in problem.steps) for problem in problems)
        return super().relevance(problems)


@pytest.fixture
def planner(tiny_siglip):
    return Planner(PictureScorer(WordsOnly(), VisionSettings(name=tiny_siglip)))


@pytest.fixture
def pictures(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(4)]
    for number, path in enumerate(paths):
        Image.frombytes("RGB", (4, 4), random.Random(number).randbytes(48)).save(path)
    return paths


def unit(vectors):
    return np.array(vectors) / np.linalg.norm(vectors, axis=-1, keepdims=True)


def test_a_picture_is_lifted_by_its_likes_and_not_by_strangers():
    vectors = unit([[1, 0.1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    fit = np.array([4, 2, 2.5, 0])
    smoothed = smooth(vectors, fit, fit)
    assert smoothed[1] > 2.9
    assert smoothed[2:] == pytest.approx(fit[2:], abs=0.01)


def test_a_large_pool_smooths_only_its_likeliest():
    fit = np.arange(MOST_SMOOTHED + 10.0)
    smoothed = smooth(unit(np.random.default_rng(0).random((len(fit), 4))), fit, fit)
    assert (smoothed[:10] == fit[:10]).all()
    assert (smoothed[10:] != fit[10:]).all()


def test_a_picture_that_fits_every_goal_gains_nothing_from_it():
    common, goal = unit([[1, 0.2, 0, 0], [1, -0.2, 0.2, 0], [1, 0, -0.2, 0]]), unit([1, 0, 0, 0.6])
    hub, particular = vectors = unit([[1, 0.5, 0, 0], [0, 0.5, 0, 1]])
    assert hub @ goal > particular @ goal
    assert standard_fit(vectors, goal, common).argmax() == 1


def test_the_best_of_a_poor_pool_is_not_chosen():
    assert (log_odds(np.array([2.0, 1.0])) < 0).all()
    assert (log_odds(np.array([5.0, 4.8, 3.5])) > 0).tolist() == [True, True, False]


def test_a_mixed_pool_is_scored_whatever_its_order(planner, pictures):
    pool = ["Paint the fence", "Boil water", Step(text="Sand the fence", image=pictures[0]), *pictures[1:]]

    def scores(pool):
        plan = planner.plan("Mend fence", pool)
        return {step.label: step.relevance for step in (*plan.steps, *plan.left_out)}

    found = scores(pool)
    assert found == scores(pool[::-1])
    assert len(found) == 6
    assert (found["Paint the fence"], found["Boil water"]) == (0.9, 0.1)
    assert found["Sand the fence"] > 0.5


def test_ordered_pictures_stay_a_chain_and_unordered_ones_are_left_in_doubt(planner, pictures):
    chain = planner.arrange("Mend fence", pictures, ordered=True)
    assert chain.edges() == [(0, 1), (1, 2), (2, 3)]
    assert len(chain.doubts) == 3
    loose = planner.arrange("Mend fence", pictures)
    assert (loose.edges(), len(loose.doubts)) == ([], 6)


def test_captions_keep_their_graph_and_pictures_gain_heat_maps(planner, pictures):
    captions = ["Boil water", "Slice bread", "Pour water"]
    steps = [Step(text=text, image=image) for text, image in zip(captions, [*pictures[:2], None], strict=True)]
    plan, words = (planner.arrange("Lunch", given, ordered=True) for given in (steps, captions))
    assert plan.edges() == words.edges() == [(0, 2)]
    assert [step.attention.words for step in plan.steps] == [step.attention.words for step in words.steps]
    assert np.shape(plan.steps[0].attention.cells) == (4, 4)
    assert np.sum(plan.steps[0].attention.cells) == pytest.approx(1, abs=0.001)
    assert plan.steps[2].attention.cells is None


def test_a_blank_backdrop_gets_no_heat(planner, tmp_path):
    picture = Image.new("L", (64, 64), 200)
    picture.paste(Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 32), dtype=np.uint8)))
    picture.save(tmp_path / "half.png")
    for goal in ("Mend fence", "Make tea", "Wax car"):
        assert np.array(planner.arrange(goal, [tmp_path / "half.png"]).steps[0].attention.cells)[:, 2:].sum() < 0.05


def test_a_picture_is_encoded_once_until_it_changes(planner, pictures, monkeypatch):
    opened = []
    monkeypatch.setattr(vision, "open_picture", lambda path, **o: opened.append(path) or open_picture(path, **o))
    for goal in ("Mend fence", "Make tea"):
        planner.plan(goal, pictures)
    Image.new("RGB", (9, 9)).save(pictures[0])
    planner.plan("Mend fence", pictures)
    assert sorted(opened) == [pictures[0], *pictures]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "does not exist"),
        ("text", "not a picture"),
        ("cut", "damaged"),
        ("huge", "pixels"),
        ("folder", "unreadable"),
    ],
)
def test_a_bad_picture_is_named_and_costs_only_its_own_plan(planner, pictures, tmp_path, fault, message):
    bad = tmp_path / "bad.png"
    if fault == "huge":
        Image.new("1", (12_000, limits.PICTURE_PIXELS // 12_000 + 1)).save(bad, compress_level=1)
    elif fault == "folder":
        bad.mkdir()
    elif fault != "missing":
        bad.write_bytes(b"hello" if fault == "text" else pictures[0].read_bytes()[:60])
    error, plan = planner.many([Request("Mend fence", [*pictures, bad]), Request("Mend fence", pictures, select=False)])
    assert isinstance(error, StepgraphError)
    assert "bad.png" in str(error)
    assert message in str(error)
    assert len(plan.steps) == 4


@pytest.mark.parametrize("variant", ["L.jpg", "CMYK.jpg", "turned.jpg", "RGBA.png", "LA.png", "P.gif", "I;16.png"])
def test_any_way_to_save_a_picture_gives_the_same_picture_and_heat_map(planner, tmp_path, variant):
    grey = Image.new("L", (32, 48), 255)
    grey.paste(64, (0, 0, 16, 16))
    grey.convert("RGB").save(tmp_path / "plain.png")
    mode, path, exif = variant.partition(".")[0], tmp_path / variant, Image.Exif()
    if mode == "turned":
        exif[ExifTags.Base.Orientation] = 6
        grey.rotate(90, expand=True).save(path, exif=exif, quality=100)
    elif mode in ("RGBA", "LA"):  # The background is black, but transparent.
        Image.merge("LA", [grey.point(lambda v: v % 255), grey.point(lambda v: 255 * (v < 255))]).convert(mode).save(
            path
        )
    elif mode == "I;16":
        Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(path)
    else:
        grey.convert(mode).save(path, quality=100)
    assert np.abs(np.asarray(open_picture(path), int) - np.asarray(grey)[..., None]).max() <= 2
    plain, saved = (planner.arrange("Goal", [each]).steps[0].attention.cells for each in (tmp_path / "plain.png", path))
    assert np.array(saved) == pytest.approx(np.array(plain), abs=0.02)


@pytest.mark.real_model
def test_the_real_encoder_picks_the_picture_that_fits_and_shows_where(tmp_path):
    from PIL import ImageDraw

    paths = [tmp_path / f"{word}.png" for word in ("bicycle", "sushi")]
    for path in paths:
        picture = Image.new("RGB", (224, 224), "white")
        ImageDraw.Draw(picture).text((10, 10), path.stem, "black", font_size=48)
        picture.save(path)
    planner = Planner(WordsOnly())
    (step,) = planner.plan("Make sushi rolls", paths).steps
    assert step.label == "sushi.png"
    assert np.sum(step.attention.cells[:3]) > 0.6
    assert planner.plan("File a tax return", paths).steps == []
