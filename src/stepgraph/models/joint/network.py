"""The built-in model's networks as one module, and its folder on disk."""

import copy
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModel, BertConfig, BertModel

from stepgraph.errors import StepgraphError
from stepgraph.graph.decode import Decoding
from stepgraph.models.encoders.pretrained import fetch, load_tokenizer
from stepgraph.models.joint.finding import Encoder, SetNetwork, Sketch, Topics
from stepgraph.models.joint.reading import PairNetwork, Reader
from stepgraph.runtime.folder import ModelConfig, read_config, read_weights, writing_model
from stepgraph.runtime.joint.scorer import JointScorer
from stepgraph.runtime.joint.settings import NETWORK, TOKENIZER, Design, JointSettings, open_parts
from stepgraph.runtime.joint.tokens import Vocabulary
from stepgraph.runtime.joint.weights import fingerprint, pack, unpack

_BERT_FIELDS = [
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "max_position_embeddings",
    "type_vocab_size",
    "layer_norm_eps",
    "pad_token_id",
]


class JointNetwork(nn.Module):
    """`sketch`, `encoder`, `topics` and `chooser` find a goal's steps; `reader` and `linker` find their graph."""

    rarity: Tensor
    """Each token's inverse document frequency."""

    def __init__(self, settings: JointSettings, vocabulary: Vocabulary, bert: Any = None) -> None:
        super().__init__()
        self.settings, self.vocabulary = settings, vocabulary
        config = BertConfig(**settings.bert, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
        config._attn_implementation = "eager"  # On a CPU in bfloat16 it is several times faster than the fused kernel.
        finder = BertModel(config, add_pooling_layer=False)
        if bert is not None:
            finder.load_state_dict({name: bert.state_dict()[name] for name in finder.state_dict()})
        self.words = finder.embeddings.word_embeddings.requires_grad_(False)
        self.encoder = Encoder(finder)
        self.sketch = Sketch(self.words, settings.sketch_width)
        if settings.topic_width:
            self.topics = Topics(config.vocab_size, settings.topic_width)
        self.chooser = SetNetwork(
            config.hidden_size, settings.set_width, settings.set_rounds, topics=settings.topic_width > 0
        )
        reader = copy.deepcopy(finder, {id(self.words): self.words})
        self.reader = Reader(reader, settings.pair_width, steps_see_steps=settings.steps_see_steps)
        self.linker = PairNetwork(config.hidden_size, settings.pair_width, settings.pair_rounds)
        self.register_buffer("rarity", torch.ones(config.vocab_size))
        self.eval()

    @classmethod
    def pretrained(cls, design: Design) -> Self:
        """The starting point of training: the design's encoder, and fresh heads."""
        bert = fetch(AutoModel.from_pretrained, design.encoder)
        if bert.config.model_type != "bert":
            raise StepgraphError(f"{design.encoder} is not shaped like BERT: choose a MiniLM, E5 or BGE encoder.")
        settings = JointSettings(bert={name: getattr(bert.config, name) for name in _BERT_FIELDS}, **dict(design))
        tokenizer = copy.deepcopy(load_tokenizer(design.encoder).backend_tokenizer)  # A vocabulary changes its own.
        return cls(settings, Vocabulary(tokenizer), bert)

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = read_config(folder)
        if config.network != NETWORK:
            raise StepgraphError(f"{folder} holds a {config.network} network, not the built-in kind.")
        packed = read_weights(folder, config)
        settings, vocabulary = open_parts(folder, config)
        network = cls(settings, vocabulary)
        with torch.no_grad():
            for name, tensor in network.tensors().items():
                tensor.copy_(torch.tensor(unpack(packed, name)))
        return network

    def tensors(self) -> dict[str, Tensor]:
        """Every weight once, under its stored name."""
        return {**dict(self.named_parameters()), "rarity": self.rarity}

    def save(
        self,
        folder: Path,
        decoding: Decoding,
        training: dict[str, Any],
        *,
        graphs: Path | None,
        overwrite: bool,
        dither: bool = False,
    ) -> None:
        """`graphs` holds exported graphs of the same shape. They hold no weights, so they serve this model too."""
        arrays = {name: tensor.detach().cpu().numpy() for name, tensor in self.tensors().items()}
        weights = pack(arrays, dither=dither)
        settings = self.settings.model_dump() | {"fingerprint": fingerprint(weights)}
        config = ModelConfig(
            network=NETWORK, settings=settings, decoding=decoding, encoders=[self.settings.encoder], training=training
        )
        with writing_model(folder, config, weights, overwrite=overwrite) as draft:
            (draft / TOKENIZER).write_text(self.vocabulary.tokenizer.to_str(), encoding="utf-8")
            for graph in graphs.glob("*.onnx") if graphs else ():
                shutil.copyfile(graph, draft / graph.name)

    def scorer(self, decoding: Decoding | None = None) -> JointScorer:
        return JointScorer(self, self.settings, self.vocabulary, self.rarity.cpu().numpy(), decoding)

    def tensors_for(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, Tensor]:
        return {name: torch.as_tensor(array, device=self.rarity.device) for name, array in inputs.items()}

    @torch.no_grad()
    def run(self, part: str, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        """One of the networks, from NumPy to NumPy: this makes the module an `Engine`."""
        outputs = self.get_submodule(part)(**self.tensors_for(inputs))
        return [output.float().cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]
