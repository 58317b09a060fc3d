import re
import shutil
from collections import Counter

import pytest
import torch
import transformers
from PIL import Image

from stepgraph.data.records import Step
from stepgraph.errors import StepgraphError
from stepgraph.models.encoders.pretrained import load_tokenizer
from stepgraph.models.encoders.regions import View, mark_cells
from stepgraph.models.encoders.resnext import ResNeXt, shape_of
from stepgraph.models.encoders.text import TextEncoder, augment_words
from stepgraph.models.encoders.vision import VisionEncoder
from stepgraph.models.joint.network import JointNetwork
from stepgraph.models.settings import RESNEXT, ResNeXtShape, TextSettings, VisionSettings
from stepgraph.runtime.joint.settings import Design
from stepgraph.runtime.networks.reading import by_length

CPU = torch.device("cpu")
SMALL = ResNeXtShape(blocks=(1, 2, 1, 1), stem=4, groups=2, group_width=2)


def text_encoder(workshop, cache=False):
    return TextEncoder(TextSettings(name=str(workshop / "tiny-bert")), CPU, cache=cache).eval()


@pytest.mark.parametrize("cache", [False, True])
def test_spans_mark_the_pieces_that_they_overlap(workshop, cache):
    features = text_encoder(workshop, cache)(["cut the zed", "buy"], [[(9, 11)], None])
    assert features.valid.sum(1).tolist() == [7, 3]
    assert features.marked.int().tolist() == [[0, 0, 0, 0, 1, 1, 0], [0] * 7]


def test_features_do_not_depend_on_their_batch_or_on_the_cache(workshop, monkeypatch):
    texts = ["wash the boat and the net", "cut"]
    alone = text_encoder(workshop)(texts[1:]).vectors[0]
    torch.testing.assert_close(text_encoder(workshop)(texts).vectors[1, :3], alone)
    stored = text_encoder(workshop, cache=True)(texts).vectors
    torch.testing.assert_close(stored[1, :3], alone, atol=0.03, rtol=0)
    monkeypatch.setattr(TextEncoder, "_encode", None)
    assert torch.equal(text_encoder(workshop, cache=True)(texts).vectors, stored)


def test_a_damaged_cache_names_its_cure(workshop):
    encoder = text_encoder(workshop, cache=True)
    encoder(["cut"])
    encoder.cache.path.write_bytes(b"rubbish" * 100)
    with pytest.raises(StepgraphError, match="delete it"):
        encoder(["buy"])


def test_long_text_is_cut_and_special_tokens_stay_text(workshop):
    encoder = text_encoder(workshop)
    long, short, sly = encoder.tokenize(["cut " * 400, "cut", "[MASK]"])
    assert (long.cut, short.cut) == (True, False)
    assert encoder.tokenizer.mask_token_id not in sly.ids


def test_batches_keep_to_their_budget():
    assert list(by_length([5, 1, 30, 2, 5], budget=10)) == [[1, 3], [0, 4], [2]]


def test_word_augmentation_has_the_papers_rates(workshop):
    encoder = text_encoder(workshop)
    tokens, fates = encoder.tokenize(["zz " * 30])[0], Counter()
    torch.manual_seed(0)
    for _ in range(300):
        changed = augment_words(tokens, encoder.tokenizer)
        assert (changed.ids[0], changed.ids[-1]) == (tokens.ids[0], tokens.ids[-1])
        assert set(Counter(changed.words).values()) == {2}  # Both pieces of a word, or neither.
        for token, (start, end) in zip(changed.ids[1:-1], changed.offsets[1:-1], strict=True):
            fates["kept" if end > start else "masked" if token == encoder.tokenizer.mask_token_id else "random"] += 1
    shares = {fate: count / 18_000 for fate, count in fates.items()}
    assert shares == pytest.approx({"kept": 0.8, "masked": 0.1, "random": 0.02}, abs=0.01)


def test_boxes_follow_the_crop_and_the_flip():
    picture = Image.new("L", (80, 60))
    picture.paste(255, (20, 15, 40, 45))
    torch.manual_seed(0)
    for _ in range(20):
        view = View.random()
        shown = torch.tensor(list(view.show(picture).resize((4, 4), Image.Resampling.NEAREST).tobytes())).view(4, 4) > 0
        marked = torch.from_numpy(mark_cells(((0.25, 0.25, 0.5, 0.75),), picture.size, 4, view))
        assert (marked | ~shown).all() and marked.sum() <= shown.sum() + 4


def test_resnext_101_has_the_published_size():
    with torch.device("meta"):
        network = ResNeXt(ResNeXtShape())
    assert sum(parameter.numel() for parameter in network.parameters()) == 88_791_336 - 2048 * 1000 - 1000
    assert shape_of(network.state_dict()) == ResNeXtShape()


def test_with_one_group_it_equals_the_resnet_of_transformers():
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[16, 32, 64, 128], depths=[2, 1, 2, 1])
    theirs, weights = transformers.ResNetModel(config).eval(), {}
    for name, value in theirs.state_dict().items():
        name = re.sub(r"encoder\.stages\.(\d)\.layers", lambda m: f"layer{int(m[1]) + 1}", name)
        name = name.replace("shortcut.convolution", "downsample.0").replace("shortcut.normalization", "downsample.1")
        name = name.replace("embedder.embedder", "layer.0")
        name = re.sub(r"layer\.(\d)\.(\w)\w+", lambda m: f"{'conv' if m[2] == 'c' else 'bn'}{int(m[1]) + 1}", name)
        weights[name] = value
    ours, pixels = ResNeXt(shape_of(weights)).eval(), torch.randn(2, 3, 64, 64)
    ours.load_state_dict(weights)
    torch.testing.assert_close(ours(pixels), theirs(pixels).last_hidden_state, atol=1e-4, rtol=1e-4)


def test_only_the_last_stage_learns_and_only_once_thawed(tmp_path, toy):
    torch.save(ResNeXt(SMALL).state_dict() | {"fc.weight": torch.zeros(1)}, tmp_path / "wsl.pth")
    settings = VisionSettings(name=RESNEXT, weights=tmp_path / "wsl.pth", tune=True, augment=True)
    encoder = VisionEncoder(settings, CPU).train()
    features = encoder(toy[0].steps)
    features.vectors.sum().backward()
    assert features.vectors.shape == (3, 64, 128)
    assert {name.split(".")[1] for name, own in encoder.named_parameters() if own.grad is not None} == {"layer4"}
    assert not encoder.kept.layer4[0].bn1.running_mean.any()
    encoder.thawed = False
    assert not encoder(toy[0].steps).vectors.requires_grad


@pytest.mark.parametrize("kind", ["convolutional", "with text"])
def test_other_vision_models_give_a_grid(tmp_path, workshop, toy, kind):
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4, 8], depths=[1, 1])
    if kind == "with text":
        vision = shape | {"image_size": 16, "patch_size": 8}
        config = transformers.SiglipConfig(text_config=shape | {"vocab_size": 99}, vision_config=vision)
        transformers.AutoTokenizer.from_pretrained(workshop / "tiny-bert").save_pretrained(tmp_path / "model")
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path / "model")
    (tmp_path / "model" / "preprocessor_config.json").write_text('{"size": {"shortest_edge": 16}}')
    encoder = VisionEncoder(VisionSettings(name=str(tmp_path / "model")), CPU, cache=True).eval()
    features = encoder(toy[0].steps)
    assert features.vectors.shape == (3, 4, encoder.width)
    assert features.marked[0].tolist() == [True, True, False, False]
    if kind == "with text":
        assert encoder.describe(["cut the net"]).shape == features.summary[:1].shape
    else:
        with pytest.raises(StepgraphError, match="cannot compare pictures with text"):
            encoder.describe(["cut the net"])


def test_a_changed_picture_is_encoded_again_and_a_bad_one_is_named(tmp_path, workshop):
    encoder = VisionEncoder(VisionSettings(name=str(workshop / "tiny-vit")), CPU, cache=True).eval()
    step = Step(image=tmp_path / "step.png")
    with pytest.raises(StepgraphError, match=r"step\.png does not exist"):
        encoder([step])
    Image.new("RGB", (8, 8), "red").save(step.image)
    red = encoder([step]).vectors
    Image.new("RGB", (90, 90), "blue").save(step.image)
    assert not torch.equal(encoder([step]).vectors, red)
    step.image.write_text("no picture")
    with pytest.raises(StepgraphError, match=r"step\.png is not a picture"):
        encoder([step])


def test_missing_encoders_get_one_sentence(tmp_path):
    with pytest.raises(StepgraphError, match="Cannot load the pretrained model"):
        TextEncoder(TextSettings(name=str(tmp_path)), CPU)
    with pytest.raises(StepgraphError, match="does not exist"):
        TextEncoder(TextSettings(name=str(tmp_path / "gone")), CPU)
    with pytest.raises(StepgraphError, match=r"set vision\.weights"):
        VisionEncoder(VisionSettings(name=RESNEXT), CPU)


def test_the_built_in_kind_loads_its_encoder_as_the_others_do(workshop, tmp_path):
    name = str(workshop / "tiny-bert")
    own = JointNetwork.pretrained(Design(encoder=name)).vocabulary.tokenizer
    assert own is not load_tokenizer(name).backend_tokenizer and own.encode("the pie").tokens[1:-1] == ["the", "pie"]
    shutil.copytree(name, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*", "vocab*"))
    for folder, message in (("bare", "has no vocabulary"), ("absent", "does not exist")):
        with pytest.raises(StepgraphError, match=message):
            JointNetwork.pretrained(Design(encoder=str(tmp_path / folder)))
