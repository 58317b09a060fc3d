"""Any Transformers text encoder, frozen or fine-tuned.

Shapes: n texts, K tokens, w the encoder's width.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from stepgraph.errors import StepgraphError
from stepgraph.models.devices import mixed_precision
from stepgraph.models.encoders.cache import Arrays, FeatureCache
from stepgraph.models.encoders.features import Features, send
from stepgraph.models.encoders.pretrained import frozen_model, load_config, load_model, load_tokenizer, revision
from stepgraph.models.settings import TextSettings
from stepgraph.runtime.networks.reading import TOKENS_AT_ONCE, Tokens, by_length

Spans = Sequence[tuple[int, int]]
MASK, REPLACE, DELETE = 0.10, 0.02, 0.08
"""The chance of each fate for a word in training."""


class TextEncoder(nn.Module):
    def __init__(self, settings: TextSettings, device: torch.device, *, cache: bool = False) -> None:
        super().__init__()
        self.settings, self.device = settings, device
        self.config = load_config(settings.name).get_text_config()
        self.width: int = self.config.hidden_size
        self.tuned = _text_tower(load_model(settings.name, device)) if settings.tune else None
        self.cache = FeatureCache(f"text/1 {revision(settings.name)}") if cache and not settings.tune else None

    @cached_property
    def tokenizer(self) -> Any:
        return load_tokenizer(self.settings.name)

    @property
    def tower(self) -> Any:
        return self.tuned or _text_tower(frozen_model(self.settings.name, self.device))

    @property
    def most_tokens(self) -> int:
        # RoBERTa and its kin keep two positions back.
        return int(min(self.tokenizer.model_max_length, getattr(self.config, "max_position_embeddings", 514) - 2))

    def forward(self, texts: Sequence[str], spans: Sequence[Spans | None] = ()) -> Features:
        """A token is marked if its characters overlap one of its text's `spans`."""
        augment = self.training and self.settings.augment
        offsets: Sequence[Any]
        if self.cache and not augment:
            rows = self.cache.get(texts, self._cacheable)
            offsets = [row["offsets"] for row in rows]
            vectors = send(pad_sequence([torch.from_numpy(row["vectors"]) for row in rows], True), self.device)
        else:
            tokens = [augment_words(one, self.tokenizer) if augment else one for one in self.tokenize(texts)]
            offsets = [one.offsets for one in tokens]
            vectors = pad_sequence(self._encode(tokens), True)
        vectors = vectors.float()
        marked = np.zeros(vectors.shape[:2], dtype=bool)
        for row, ranges, wanted in zip(marked, offsets, spans, strict=False):
            if wanted:
                row[: len(ranges)] = overlapping(ranges, wanted)
        valid = np.arange(vectors.shape[1]) < np.array([len(ranges) for ranges in offsets])[:, None]
        valid_there, marked_there = (send(torch.from_numpy(mask), self.device) for mask in (valid, marked))
        return Features(vectors, valid_there, marked_there, summarise(vectors))

    def prefetch(self, texts: Sequence[str]) -> None:
        """Cache many texts at once, which batches them better than one pool can."""
        if self.cache and not self.settings.augment:
            self.cache.fill(texts, self._cacheable)

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        batch = self.tokenizer(list(texts), truncation=True, max_length=self.most_tokens, split_special_tokens=True)
        if batch.encodings is None:
            raise StepgraphError(f"The tokenizer of {self.settings.name} gives no offsets: name another text encoder.")
        return [Tokens.of(one, self.tokenizer.unk_token_id or 0) for one in batch.encodings]

    def _encode(self, tokens: Sequence[Tokens]) -> list[Tensor]:
        """[its own length, w] for each text."""
        model = self.tower
        states: dict[int, Tensor] = {}
        for batch in by_length(
            [len(one.ids) for one in tokens], TOKENS_AT_ONCE if self.device.type == "cpu" else 32768
        ):
            ids = [torch.tensor(tokens[i].ids) for i in batch]
            hidden = model(
                input_ids=send(pad_sequence(ids, True, self.tokenizer.pad_token_id or 0), self.device),
                attention_mask=send(pad_sequence([torch.ones_like(row) for row in ids], True), self.device),
            ).last_hidden_state
            states |= {i: row[: len(tokens[i].ids)] for i, row in zip(batch, hidden.unbind(), strict=True)}
        return [states[i] for i in range(len(tokens))]

    def _cacheable(self, texts: list[str]) -> list[Arrays]:
        tokens = self.tokenize(texts)
        with torch.no_grad(), mixed_precision(self.device):
            states = self._encode(tokens)
        return [
            {"vectors": state.half().cpu().numpy(), "offsets": np.array(one.offsets, dtype=np.int32)}
            for state, one in zip(states, tokens, strict=True)
        ]


def _text_tower(model: Any) -> Any:
    """The part of a model that gives token states, without a pooler that nothing would train."""
    tower = model.get_encoder() if model.config.is_encoder_decoder else getattr(model, "text_model", model)
    if getattr(tower, "pooler", None) is not None:
        tower.pooler = None
    return tower


def summarise(vectors: Tensor) -> Tensor:
    """[n, w] unit vectors from [n, K, w] that are zero on padding."""
    return F.normalize(vectors.sum(1), dim=-1)


def overlapping(offsets: Spans, spans: Spans) -> NDArray[np.bool_]:
    tokens, wanted = np.asarray(offsets)[:, None], np.asarray(spans)
    shared = np.minimum(tokens[..., 1], wanted[:, 1]) - np.maximum(tokens[..., 0], wanted[:, 0])
    return np.asarray((shared > 0).any(1))


def augment_words(tokens: Tokens, tokenizer: Any) -> Tokens:
    """All pieces of a word share one fate. A changed piece loses its offsets, and with them its label."""
    fates = torch.rand(max((word or 0) for word in tokens.words) + 1).tolist()
    random_ids = torch.randint(tokenizer.vocab_size, (len(tokens.ids),)).tolist()
    mask_id = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    kept = Tokens([], [], [], tokens.cut)
    for own_id, random_id, offsets, word in zip(tokens.ids, random_ids, tokens.offsets, tokens.words, strict=True):
        fate = 1.0 if word is None else fates[word]
        if MASK + REPLACE <= fate < MASK + REPLACE + DELETE:
            continue
        changed = fate < MASK + REPLACE
        kept.ids.append(own_id if not changed else mask_id if fate < MASK else random_id)
        kept.offsets.append((0, 0) if changed else offsets)
        kept.words.append(word)
    return kept if kept.ids else tokens
