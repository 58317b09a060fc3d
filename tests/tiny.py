"""Tiny encoders with random weights, and toy procedures, so that training runs in moments and offline."""

import json
import random
import string
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from stepgraph.data.records import Procedure
from stepgraph.evaluation.pooled import Evaluation

TOPICS = "apple boat chair drum egg fence glove hat igloo jam kite lamp mask net oven pie quilt rope sock tent".split()
VERBS = ["buy", "wash", "cut", "paint"]
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def tiny_encoders(folder, *, pictures=True):
    """Write a BERT and a ViT under `folder`, once, and return the changes that make a recipe use them."""
    import torch
    import transformers

    text, vision = Path(folder) / "tiny-bert", Path(folder) / "tiny-vit"
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    transformers.logging.disable_progress_bar()
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        if not text.exists():
            letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
            words = [*SPECIAL, "make", "the", *TOPICS, *VERBS, *letters]
            transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(text)
            config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=288, **shape)
            transformers.BertModel(config).save_pretrained(text)
        if pictures and not vision.exists():
            config = transformers.ViTConfig(image_size=16, patch_size=8, **shape)
            transformers.ViTModel(config).save_pretrained(vision)
            (vision / "preprocessor_config.json").write_text('{"size": {"height": 16, "width": 16}}')
    return {"text.name": str(text), "vision": {"name": str(vision), "grid": None} if pictures else None}


def write_word_encoder(folder, tokenizer):
    """One-hot word vectors as an ONNX graph, so that a cosine counts shared words."""
    import onnx
    from onnx import helper

    size = len(json.loads(tokenizer.read_bytes())["model"]["vocab"])
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "words",
        [helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("states", onnx.TensorProto.FLOAT, ["texts", "tokens", size])],
        [onnx.numpy_helper.from_array(np.eye(size, dtype=np.float32), "table")],
    )
    (folder / "onnx").mkdir(parents=True)
    onnx.save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), folder / "onnx/model.onnx"
    )
    (folder / "tokenizer.json").write_bytes(tokenizer.read_bytes())


def tiny_recipe(name, folder, changes=None, *, pictures=True):
    """The named recipe on tiny encoders, 16 wide, for two epochs."""
    from stepgraph.training.recipes import get_recipe

    small = {"width": 16, "schedule": {"epochs": 2, "mixed_precision": False}}
    return get_recipe(name, tiny_encoders(folder, pictures=pictures) | small).changed(changes or {})


def evaluate_pools(scorer, pools):
    evaluation = Evaluation()
    for pool in pools:
        evaluation.add(pool, scorer.score_pool(pool))
    return evaluation


def toy_procedures(count=16, pictures=None):
    """Up to 20 procedures of three or four steps, with attention labels. `pictures` is a folder to draw them in.

    A picture's left half is a pattern that stands for its topic, and its right half one for its verb.
    """
    shapes = [[(0, 1), (1, 2)], [(0, 1), (0, 2), (1, 3), (2, 3)], [(0, 2), (1, 2)]]
    procedures = []
    for number, topic in enumerate(TOPICS[:count]):
        edges, steps = shapes[number % 3], []
        for verb in VERBS[: max(after for _, after in edges) + 1]:
            text = f"{verb} the {topic}"
            steps.append({"text": text, "spans": [(0, len(verb)), (len(text) - len(topic), len(text))]})
            if pictures:
                picture, path = Image.new("RGB", (16, 16)), Path(pictures) / f"{topic}-{verb}.png"
                for left, word in ((0, topic), (8, verb)):
                    picture.paste(Image.frombytes("RGB", (8, 16), random.Random(word).randbytes(384)), (left, 0))
                picture.save(path)
                steps[-1] |= {"image": path, "boxes": [(0, 0, 1, 0.5)]}
        procedures.append(Procedure(id=topic, goal=f"make the {topic}", steps=steps, edges=edges, ordered=True))
    return procedures


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    """A folder with the tiny encoders."""
    folder = tmp_path_factory.mktemp("workshop")
    tiny_encoders(folder)
    return folder


@pytest.fixture(scope="session")
def toy(workshop):
    """Sixteen toy procedures with pictures."""
    return toy_procedures(16, workshop)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
