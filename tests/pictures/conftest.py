import string

import pytest
import torch
import transformers

SHAPE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(p + c for p in ("", "##") for c in string.ascii_lowercase)]
TEXT = SHAPE | {"vocab_size": len(TOKENS), "max_position_embeddings": 16, "bos_token_id": 2, "eos_token_id": 3}
VISION = SHAPE | {"image_size": 32, "patch_size": 8}


def save(model, folder):
    model.save_pretrained(folder)
    transformers.BertTokenizer(vocab={token: i for i, token in enumerate(TOKENS)}).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"size": {"height": 32, "width": 32}}')
    return str(folder)


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    torch.manual_seed(0)
    config = transformers.SiglipConfig(text_config=TEXT, vision_config=VISION)
    return save(transformers.SiglipModel(config), tmp_path_factory.mktemp("siglip"))


@pytest.fixture(scope="session")
def tiny_owl(tmp_path_factory):
    torch.manual_seed(0)
    config = transformers.OwlViTConfig(text_config=TEXT, vision_config=VISION, projection_dim=16)
    return save(transformers.OwlViTForObjectDetection(config), tmp_path_factory.mktemp("owl"))


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPGRAPH_CACHE", str(tmp_path / "cache"))
