"""Generate-then-retrieve: a language model writes steps, and a candidate scores its best cosine with any of them.

It stands in for TIP (Lu et al., 2023), whose models are not open. Nothing is trained.
"""

import re
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field

from stepgraph.models.encoders.cache import Arrays, FeatureCache
from stepgraph.models.encoders.pretrained import frozen_model, load_config, load_tokenizer, revision
from stepgraph.models.network import Inputs, Network, Outputs, Settings


class GenerateOptions(Settings):
    generator: str | None = None
    """Any Transformers text generator. With none the goal stands for its steps, which is the plain cosine."""
    prompt: str = "Write the steps, one sentence each, for this task: {goal}"
    tokens: int = Field(96, ge=1, le=2048)
    """The most that it may write."""


class GenerateThenRetrieve(Network):
    Options = GenerateOptions
    ranks_only = True

    def forward(self, inputs: Inputs, pairs: bool) -> Outputs:
        if self.options.generator is None:
            best = inputs.cosine()
        else:
            cache = FeatureCache(f"generated/1 {revision(self.options.generator)} {self.options.model_dump_json()}")
            written = cache.get(inputs.goals, lambda goals: self._write(goals, inputs.goal.device))
            steps = [
                split_steps(row["text"].tobytes().decode()) or [goal]
                for row, goal in zip(written, inputs.goals, strict=True)
            ]
            cosines = inputs.cosine([step for own in steps for step in own])
            best = torch.stack([part.amax(0) for part in cosines.split([len(own) for own in steps])])
        return Outputs(start=((best + 1) / 2).logit(1e-6)[None])

    def _write(self, goals: Sequence[str], device: torch.device) -> list[Arrays]:
        name = self.options.generator
        continues = not load_config(name).is_encoder_decoder
        model = frozen_model(name, device, "AutoModelForCausalLM" if continues else "AutoModelForSeq2SeqLM")
        tokenizer = load_tokenizer(name)
        prompts = [self.options.prompt.replace("{goal}", goal) for goal in goals]
        if tokenizer.chat_template:
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        batch = tokenizer(
            prompts,
            padding=True,
            truncation=True,
            padding_side="left" if continues else "right",
            add_special_tokens=not tokenizer.chat_template,
            return_token_type_ids=False,
            return_tensors="pt",
        ).to(device)
        ids = model.generate(
            **batch,
            max_new_tokens=self.options.tokens,
            do_sample=False,
            repetition_penalty=1.3,
            pad_token_id=tokenizer.pad_token_id,
        )
        texts = tokenizer.batch_decode(
            ids[:, batch["input_ids"].shape[1] if continues else 0 :], skip_special_tokens=True
        )
        return [{"text": np.frombuffer(f"{text}\n".encode(), dtype=np.uint8)} for text in texts]


def split_steps(text: str) -> list[str]:
    """Lines and sentences, without their numbering."""
    parts = (
        re.sub(r"^\W*(?:step\s*)?\d+[.):]?(?:\s+|$)", "", part, flags=re.I)
        for part in re.split(r"\n|(?<=[.!?])\s", text)
    )
    return [part.strip() for part in parts if re.search(r"[^\W\d]", part)]
