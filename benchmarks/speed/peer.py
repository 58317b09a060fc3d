"""What a user would write instead: rank a pool by cosine with sentence-transformers. It finds no dependencies.

    python peer.py torch|onnx GOAL POOL [GOAL POOL ...]

Prints the seconds that each pool took, as JSON.
"""

import json
import sys
import time
from pathlib import Path

from huggingface_hub import snapshot_download
from sentence_transformers import SentenceTransformer

NAMES = {"torch": "sentence-transformers/all-MiniLM-L6-v2", "onnx": "Xenova/all-MiniLM-L6-v2"}

backend, *jobs = sys.argv[1:]
options = {"file_name": "onnx/model.onnx"} if backend == "onnx" else {}
name = NAMES[backend]
if backend == "onnx":  # Given a name, this back end lists the repository's files online at every start.
    name = snapshot_download(name, allow_patterns=["*.json", "vocab.txt", "onnx/model.onnx"])
model = SentenceTransformer(name, backend=backend, model_kwargs=options)
seconds = []
for goal, file in zip(jobs[::2], jobs[1::2], strict=True):
    steps = Path(file).read_text(encoding="utf-8").splitlines()
    started = time.perf_counter()
    vectors = model.encode([goal, *steps], normalize_embeddings=True)
    best = [steps[index] for index in (-(vectors[1:] @ vectors[0])).argsort()[:10]]
    seconds.append(time.perf_counter() - started)
print(json.dumps(seconds))
