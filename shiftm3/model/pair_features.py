"""The features of (interpretation, report) pairs."""

import numpy as np
import pyarrow as pa

from shiftm3.config.recipes import RecipeFamily
from shiftm3.text.hash_table import find_keys
from shiftm3.text.hashing import mix_hash
from shiftm3.text.text_batch import ByView
from shiftm3.text.tokenizer import clear_null_tokens
from shiftm3.text.vocabulary import Features, Vocabulary

type PairFeatures = ByView[Features]


def featurize_pairs(
    vocabularies: ByView[Vocabulary], family: RecipeFamily, texts: ByView[pa.Array]
) -> PairFeatures:
    """Compute the features of one slice from `iter_text_slices`."""
    texts = texts.map(clear_null_tokens)
    interpretation = vocabularies.interpretation.extract_features(
        texts.interpretation, family.parts
    )
    report = vocabularies.report.extract_features(texts.report)
    if family.uses_word_overlap and not report.known_token_counts.all():
        # Word overlap can score a report whose words are only in the interpretation vocabulary.
        tokens = report.terms.tokens
        is_known = find_keys(vocabularies.interpretation.hash_index, tokens.token_hashes) >= 0
        known_counts = np.diff(np.append(0, np.cumsum(is_known))[tokens.offsets])
        np.copyto(report.known_token_counts, known_counts, where=report.known_token_counts == 0)
    return ByView(interpretation=interpretation, report=report)


def is_scorable(pairs: PairFeatures) -> np.ndarray:
    """Return whether both views of each pair have a known word."""
    return (pairs.interpretation.known_token_counts > 0) & (pairs.report.known_token_counts > 0)


def compute_pair_fingerprints(pairs: PairFeatures) -> np.ndarray:
    """Hash the words of both views into one uint64 per pair."""
    fingerprints = pairs.map(lambda features: features.terms.tokens.fingerprints)
    return mix_hash(mix_hash(fingerprints.interpretation) + fingerprints.report)
