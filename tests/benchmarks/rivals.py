"""What deadpan is measured against. Each gives a function that returns comments a second."""

import random
import time
from collections import defaultdict

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoTokenizer

from deadpan.features.gensim_models import train_doc2vec
from deadpan.features.text.cleaning import clean
from deadpan.features.text.tokens import tokenize
from deadpan.features.users.window import joined

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_INT8 = ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
NEWEST_TOKENS = 10_000


def straightforward_loop(comments, real, sample=100):
    """For each comment: gensim on both whole documents, then two padded CNNs.

    It is timed on a sample of the workload, each with the documents as they stood before it.
    """
    texts = [joined([tokenize(clean(comment["body"]).text)]) for comment in real]
    model = train_doc2vec(texts, width=100, words=26_000, epochs=1, seed=0)
    chosen = set(random.Random(0).sample(range(len(comments)), sample))
    documents, cases = defaultdict(list), []
    for number, comment in enumerate(comments):
        keys = comment["author"], comment["subreddit"]
        if number in chosen:
            cases.append((comment["body"], [documents[key][-NEWEST_TOKENS:] for key in keys]))
        for key in keys:
            documents[key] += texts[number % len(real)]
    table = torch.nn.Embedding(len(model.wv), 100)
    filters = [
        torch.nn.Conv1d(100, 128, height) for _ in ("content", "traits") for height in (1, 2, 3)
    ]

    @torch.inference_mode()
    def run():
        began = time.perf_counter()
        for body, documents in cases:
            for document in documents:
                model.infer_vector(document, epochs=10)
            numbers = [model.wv.key_to_index.get(t, 0) for t in tokenize(clean(body).text)]
            words = table(torch.tensor((numbers + [0] * 100)[:100])).T
            torch.cat([convolve(words).relu().amax(1) for convolve in filters])
        return len(cases) / (time.perf_counter() - began)

    return run


def minilm_on_torch(bodies):
    encoder = AutoModel.from_pretrained(MINILM).eval()

    @torch.inference_mode()
    def encode(batch):
        return encoder(**{k: torch.from_numpy(v) for k, v in batch.items()})[0].numpy()

    return _minilm(bodies, encode)


def minilm_on_onnx(bodies):
    session = onnxruntime.InferenceSession(hf_hub_download(*MINILM_INT8))
    return _minilm(bodies, lambda batch: session.run(None, dict(batch))[0])


def _minilm(bodies, encode, batch_size=16):
    """Text to score and nothing else: no parsing, no store. The head's weights don't matter."""
    tokenizer, head = AutoTokenizer.from_pretrained(MINILM), np.ones(384, np.float32)

    def run():
        began = time.perf_counter()
        numbers = sorted(tokenizer(bodies, truncation=True, max_length=128)["input_ids"], key=len)
        for start in range(0, len(numbers), batch_size):
            batch = tokenizer.pad(
                {"input_ids": numbers[start : start + batch_size]}, return_tensors="np"
            )
            batch["token_type_ids"] = np.zeros_like(batch["input_ids"])
            (encode(batch) @ head * batch["attention_mask"]).sum(1)
        return len(bodies) / (time.perf_counter() - began)

    return run
