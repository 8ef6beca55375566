"""Frozen text encoders as baselines: the cosine distance of the views' mean-pooled embeddings."""

import numpy as np
import pyarrow as pa
import torch

from shiftm3.config.study import NAMED_ENCODERS
from shiftm3.study.text_scores import deduplicate_texts
from shiftm3.training.loop import choose_device

_BATCH_SIZE = 32
_MAX_TOKENS = 512


class EncoderUnavailableError(Exception):
    """An encoder cannot be loaded. The study continues, and the report shows the message."""


class FrozenEncoder:
    """A `ScoreFunction` backed by a pretrained transformer."""

    def __init__(self, name: str, device_name: str) -> None:
        """Load `name`: a key of `NAMED_ENCODERS`, a Hugging Face model id or a directory."""
        self._device, source = choose_device(device_name), NAMED_ENCODERS.get(name, name)
        try:
            from transformers import AutoModel, AutoTokenizer
        except ImportError:
            raise EncoderUnavailableError("install the [encoders] extra") from None
        try:
            self._model = AutoModel.from_pretrained(source, trust_remote_code=False)
            self._tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            self._model.to(self._device).eval()
            self._embed_batch(["a", "a b"])  # not every model can encode a padded batch of text
        except Exception as error:  # the hub and each file format raise different exception types
            message = f"it could not be loaded ({type(error).__name__})"
            raise EncoderUnavailableError(message) from None

    def compute_fingerprint(self) -> str:
        """Summarize the weights and vocabulary, to detect a model replaced under the same name."""
        weight_sums = [
            float(weights.detach().cpu().double().sum()) for weights in self._model.parameters()
        ]
        return repr((weight_sums, sorted(self._tokenizer.get_vocab().items())))

    def __call__(self, interpretations: pa.Array, reports: pa.Array) -> np.ndarray:
        left, right = (self._embed_texts(view) for view in (interpretations, reports))
        return np.clip((1 - (left * right).sum(axis=1, dtype=np.float64)) / 2, 0, 1)

    def _embed_texts(self, texts: pa.Array) -> np.ndarray:
        """Return one unit vector per text, or NaN for a null or blank text."""
        unique_texts, inverse = deduplicate_texts(texts)
        order = np.argsort([len(text) for text in unique_texts])  # sorting minimizes padding
        batches = np.split(order, range(_BATCH_SIZE, len(order), _BATCH_SIZE))
        embeddings = np.vstack(
            [self._embed_batch([unique_texts[index] for index in batch]) for batch in batches]
        )
        embeddings[[not unique_texts[index].strip() for index in order]] = np.nan
        return embeddings[np.argsort(order)][inverse]

    @torch.inference_mode()
    def _embed_batch(self, texts: list[str]) -> np.ndarray:
        max_length = min(_MAX_TOKENS, self._tokenizer.model_max_length)
        tokens = self._tokenizer(
            texts, padding=True, truncation=True, max_length=max_length, return_tensors="pt"
        ).to(self._device)
        states = self._model(**tokens).last_hidden_state.float()  # (batch, tokens, hidden size)
        sums = (states * tokens["attention_mask"][..., None]).sum(dim=1)
        return torch.nn.functional.normalize(sums).cpu().numpy()
