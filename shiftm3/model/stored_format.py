"""The stored names of a model's classes and fields, which are independent of the Python names.

The `models`, `vocabularies` and `study_runs` tables hold these names, so never change or reuse one.

- To rename a class or an attribute, change only the Python side of its declaration.
- To add a field, declare it and give the attribute a default, which models without it then get.
- To add a class, declare it. An older release refuses a class or a field that it does not know.
- To change the meaning of a field, store it under a new name, increase `FORMAT_VERSION`, and
  keep the old declaration with a `decoders` entry that converts the old value.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shiftm3.model.calibration import Calibration
from shiftm3.model.default_scorer import DefaultScorer
from shiftm3.model.encoders import CosineEncoder, LogRatioEncoder
from shiftm3.model.matcher import Matcher
from shiftm3.model.model import Model
from shiftm3.model.paper_scorer import PaperScorer
from shiftm3.model.towers import Tower
from shiftm3.text.text_batch import ByView
from shiftm3.text.vocabulary import Vocabulary

FORMAT_VERSION = 1


@dataclass(frozen=True)
class StoredClass:
    """Maps one Python class to its stored name and fields.

    An object is written with the first declaration of its class. It is read with the first
    declaration that has its stored name, declares all its fields, and whose null `constants` are
    null in it.
    """

    name: str
    python_class: type
    attributes: Mapping[str, str]  # stored field name -> Python attribute
    constants: Mapping[str, Any] = field(default_factory=dict)  # stored fields with no attribute
    decoders: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)  # by stored name


def _decode_views(values: tuple) -> ByView:
    interpretation, report = values
    return ByView(interpretation=interpretation, report=report)


_SCORER_ATTRIBUTES = {"vocabularies": "vocabularies", "streams": "encoders"}
_ENCODER_ATTRIBUTES = {"interpretation": "interpretation", "report": "report"}

STORED_CLASSES = (
    StoredClass(
        "Model",
        Model,
        {
            "recipe": "recipe",
            "scorer": "scorer",
            "calibration": "calibration",
            "matcher": "matcher",
            "version": "version",
        },
    ),
    StoredClass(
        "Scorer",
        PaperScorer,
        _SCORER_ATTRIBUTES,
        constants={"fusion": None, "held_out": np.zeros(0, np.uint64)},
        decoders={"vocabularies": _decode_views},
    ),
    StoredClass(
        "Scorer",
        DefaultScorer,
        _SCORER_ATTRIBUTES | {"fusion": "fusion_weights", "held_out": "held_out_index"},
        decoders={"vocabularies": _decode_views},
    ),
    StoredClass(
        "Vocabulary", Vocabulary, {"style": "style", "names": "names", "keys": "keys", "idf": "idf"}
    ),
    StoredClass("Stream", CosineEncoder, _ENCODER_ATTRIBUTES, constants={"scale": None}),
    StoredClass("Stream", LogRatioEncoder, _ENCODER_ATTRIBUTES | {"scale": "scale"}),
    StoredClass(
        "Tower",
        Tower,
        {
            "first": "hidden_weights",
            "first_scales": "hidden_scales",
            "first_bias": "hidden_bias",
            "second": "output_weights",
            "second_bias": "output_bias",
        },
    ),
    StoredClass(
        "Calibration",
        Calibration,
        {
            "scores": "scores",
            "tail": "survival_function",
            "knots": "knots",
            "log_ratios": "log_ratios",
            "error_share": "error_share",
            "swap_scores": "swap_scores",
        },
    ),
    StoredClass(
        "Matcher",
        Matcher,
        {
            "streams": "encoder_count",
            "weights": "profile_weights",
            "signature_weights": "signature_weights",
            "common_reports": "frequent_reports",
            "report_shares": "report_frequencies",
        },
    ),
)
