"""Fetching pretrained models: from the disk where possible, and never with code of their own."""

import hashlib
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from stepgraph.errors import StepgraphError
from stepgraph.progress import log

_loading = threading.RLock()  # While Transformers loads a model, it changes settings of the whole process.


def fetch(load: Callable[..., Any], name: str, **options: Any) -> Any:
    """Call one of Transformers' `from_pretrained` methods, using the network only if the files are not here."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    local = Path(name).is_dir()
    if not local and (name.startswith((".", "~")) or Path(name).is_absolute()):
        raise StepgraphError(f"The pretrained model's folder {name} does not exist: check its path.")
    for offline in (True,) if local else (True, False):
        if not offline:
            log.warning("Fetching %s from Hugging Face. This happens once.", name)
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()  # It would list the weights of every task head that is left out.
        try:
            with _loading:
                return load(name, local_files_only=offline, trust_remote_code=False, **options)
        except Exception as error:  # Transformers and the hub client raise many kinds, and the cure is the same.
            reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")[:160]
        finally:
            logging.set_verbosity(verbosity)
    cure = "name a folder that `save_pretrained` wrote" if local else "check the name and the network"
    raise StepgraphError(f"Cannot load the pretrained model {name} ({reason}): {cure}.")


def load_model(name: str, device: torch.device, kind: str = "AutoModel") -> Any:
    import transformers

    # On a CPU, fused attention is slower than the plain kind in bfloat16.
    plain = {"attn_implementation": "eager"} if device.type == "cpu" else {}
    return fetch(getattr(transformers, kind).from_pretrained, name, dtype=torch.float32, **plain).to(device)


@lru_cache(maxsize=4)
def frozen_model(name: str, device: torch.device, kind: str = "AutoModel") -> Any:
    """One copy serves every model of the process."""
    return load_model(name, device, kind).eval().requires_grad_(False)


@lru_cache(maxsize=8)
def load_config(name: str) -> Any:
    from transformers import AutoConfig

    return fetch(AutoConfig.from_pretrained, name)


@lru_cache(maxsize=8)
def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    def load(name: str, **options: Any) -> Any:
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:  # What Transformers builds when the files are missing.
            raise OSError("its tokenizer has no vocabulary")
        return tokenizer

    return fetch(load, name)


def revision(name: str) -> str:
    """Changes when the model's weights do, so that cached features never outlive them."""
    from huggingface_hub import try_to_load_from_cache

    load_config(name)
    if not Path(name).is_dir():
        return f"{name}@{Path(str(try_to_load_from_cache(name, 'config.json'))).parent.name}"
    files = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in Path(name).iterdir())
    return f"{Path(name).resolve()}@{hashlib.sha256(repr(files).encode()).hexdigest()}"
