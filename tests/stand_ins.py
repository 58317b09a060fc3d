"""What the docs' examples name and we cannot ship: tiny pretrained models, data sets and other people's files."""

import json
import shutil
import sys

import torch
import transformers
from PIL import Image
from tiny import tiny_encoders, tiny_recipe, toy_procedures, write_word_encoder

from stepgraph.data.datasets import write_procedures
from stepgraph.models.encoders.resnext import ResNeXt
from stepgraph.models.settings import ResNeXtShape
from stepgraph.training.run import train

SETS = ("wikihow", "wikihow-graphs", "proscript", "recipes", "complextasks", "illustrated", "coco-boxes")

PEER = """
import numpy


class SentenceTransformer:
    def __init__(self, name, backend, model_kwargs):
        pass

    def encode(self, texts, normalize_embeddings):
        return numpy.ones((len(texts), 1))
"""


def write_hub(hub, workshop):
    """A Hugging Face cache in which each model that stepgraph names is tiny and has random weights."""

    def place(name):
        repository = hub / f"models--{name.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True)
        (repository / "refs" / "main").write_text("0" * 40)
        return repository / "snapshots" / ("0" * 40)

    bert = tiny_encoders(workshop)["text.name"]
    shutil.copytree(bert, place("google-bert/bert-base-uncased"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(bert)
    write_word_encoder(place("Xenova/all-MiniLM-L6-v2"), workshop / "tiny-bert" / "tokenizer.json")
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    words = {"vocab_size": len(tokenizer), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    text = shape | words | {"max_position_embeddings": 16}
    t5 = transformers.T5Config(
        d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, decoder_start_token_id=0, **words
    )
    torch.manual_seed(0)
    models = {
        # As wide as the real one, which the stored SGAN needs.
        "sentence-transformers/all-MiniLM-L6-v2": transformers.BertModel(
            transformers.BertConfig(**shape | words | {"hidden_size": 384})
        ),
        "google/siglip2-base-patch16-224": transformers.SiglipModel(
            transformers.SiglipConfig(text_config=text, vision_config=shape | {"image_size": 32, "patch_size": 8})
        ),
        "google/owlvit-base-patch32": transformers.OwlViTForObjectDetection(
            transformers.OwlViTConfig(text_config=text, vision_config=shape | {"image_size": 64}, projection_dim=16)
        ),
        **dict.fromkeys(("google/flan-t5-small", "google/flan-t5-base"), transformers.T5ForConditionalGeneration(t5)),
    }
    for name, model in models.items():
        model.save_pretrained(folder := place(name))
        tokenizer.save_pretrained(folder)
        (folder / "preprocessor_config.json").write_text('{"size": {"height": 32, "width": 32}}')


def write_set(folder):
    folder.mkdir(parents=True)
    procedures = toy_procedures(20, folder if folder.name in ("illustrated", "coco-boxes") else None)
    write_procedures(folder / "train.jsonl", procedures[:12])
    write_procedures(folder / "dev.jsonl", procedures[12:])


def write_proscript(path):
    events = {"0": "pour", "1": "boil", "2": "feel cold", "3": "make tea"}
    edges = ["2->1", "1->0", "0->3"]
    path.write_text(json.dumps({"scenario": "make tea", "events": events, "gold_edges_for_prediction": edges}))


def write_visualhow(folder):
    """The toy procedures in the layout of SGAN's release."""
    (pictures := folder / "images" / "toys").mkdir(parents=True)
    problems = {}
    for split, procedure in zip(["train"] * 8 + ["val"] * 4 + ["test"] * 8, toy_procedures(20, pictures), strict=True):
        box, steps = {"left": 0, "top": 0, "width": 8, "height": 16, "label": procedure.id}, procedure.steps
        problems[f"{procedure.id}_0"] = {
            "split": split,
            "task_title": procedure.goal,
            "step_list": [step.text for step in steps],
            "image_url": [f"web/toys/{step.image.name}" for step in steps],
            "step_to_dependency_index_result": [[a for a, b in procedure.edges if b == n] for n in range(len(steps))],
            "step_to_object_selected_result": [[[procedure.id], []]] * len(steps),
            "step_to_object_bbox_result": [[[[box]], [], []]] * len(steps),
        }
    (folder / "dataset.json").write_text(json.dumps(problems))


def write_resnext(path):
    torch.manual_seed(0)
    torch.save(ResNeXt(ResNeXtShape(blocks=(1, 1, 1, 1), stem=2, groups=1, group_width=2)).state_dict(), path)


def write_photos(folder):
    folder.mkdir()
    for number, colour in enumerate(("red", "blue"), 1):
        Image.new("RGB", (16, 16), colour).save(folder / f"{number}.jpg")


def write_model(folder):
    """An SGAN that sees pictures."""
    toys = toy_procedures(8, folder.parent)
    train(tiny_recipe("sgan-small", folder.parent), toys, folder, dev=toys)


def write_peer(folder):
    """Another environment, and beside it a sentence-transformers that finds all texts alike."""
    (python := folder / "bin" / "python").parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    (folder.parent / "benchmarks" / "speed" / "sentence_transformers.py").write_text(PEER)


INPUTS = {
    "train.jsonl": write_proscript,
    "dev.jsonl": write_proscript,
    "SGAN-release": write_visualhow,
    "resnext101_wsl.pth": write_resnext,
    "photos": write_photos,
    "MODEL": write_model,
    "onnx-peer": write_peer,
}
"""Each is written for the pages whose examples name it."""
