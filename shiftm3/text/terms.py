"""Term extraction: unigrams and, in the folded style, negation marks and bigrams."""

import functools
from dataclasses import dataclass

import numpy as np

from shiftm3.kernels.jit import jit_compile
from shiftm3.text.hash_table import PerfectHashIndex, find_key
from shiftm3.text.tokenizer import TokenBatch, to_text_array, tokenize

NEGATION_MARK = "¬"
# A cue negates the next _NEGATION_WINDOW tokens of its clause. In a language with no cue here,
# bigrams still capture negation. Stored vocabularies depend on all four constants.
_NEGATION_CUES = (
    "no not without neither nor never absence denies denied kein keine keinen keiner keinem nicht"
    " ohne ingen inga inget inte ej utan ikke uten uden geen niet zonder pas sans aucun aucune"
    " ningun ninguna senza nessun nessuna nao sem bez brak нет не без"
)
_NEGATION_WINDOW = 6
_NEGATION_SALT = np.uint64(0xA0761D6478BD642F)
_BIGRAM_MULTIPLIER = np.uint64(0xE7037ED1A0B428DB)


@dataclass(frozen=True)
class TermBatch:
    """The hashed terms of a batch of texts, with one row per token.

    Slot 0 of a row is the token's unigram. Slot 1, which only the folded style has, is the bigram
    that ends with the token, or 0 at the start of a clause.
    """

    tokens: TokenBatch
    term_hashes: np.ndarray  # (tokens, slots)

    def is_negated(self, token_indices: np.ndarray) -> np.ndarray:
        return self.term_hashes[token_indices, 0] != self.tokens.token_hashes[token_indices]

    def get_byte_spans(
        self, token_indices: np.ndarray, slots: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and end offsets of the given terms in the normalized text."""
        return self.tokens.starts[token_indices - slots], self.tokens.ends[token_indices]


def extract_terms(tokens: TokenBatch) -> TermBatch:
    if tokens.style == "sklearn":
        return TermBatch(tokens, tokens.token_hashes.reshape(-1, 1))
    return TermBatch(
        tokens, _hash_terms(tokens.token_hashes, tokens.is_clause_start, _build_cue_index())
    )


@functools.cache
def _build_cue_index() -> PerfectHashIndex:
    tokens = tokenize(to_text_array([_NEGATION_CUES]), "folded")
    return PerfectHashIndex.from_keys(tokens.token_hashes)


@jit_compile
def _hash_terms(
    token_hashes: np.ndarray, is_clause_start: np.ndarray, cues: PerfectHashIndex
) -> np.ndarray:
    """Hash the unigrams and bigrams. The loops are branchless: clause starts are unpredictable."""
    is_negated = np.empty(len(token_hashes), np.bool_)
    cue_mask = np.uint64(0)  # bit i is set if the token i + 1 positions back is a cue
    for token in range(len(token_hashes)):
        clause_mask = np.uint64(is_clause_start[token]) - np.uint64(1)
        cue_mask &= clause_mask & np.uint64(2**_NEGATION_WINDOW - 1)
        is_negated[token] = cue_mask != 0
        cue_mask = cue_mask << np.uint64(1) | np.uint64(find_key(cues, token_hashes[token]) >= 0)
    term_hashes = np.empty(2 * len(token_hashes), np.uint64)
    if len(token_hashes):
        term_hashes[0], term_hashes[1] = token_hashes[0], 0
    for token in range(1, len(token_hashes)):  # a separate loop, so that it vectorizes
        unigram = token_hashes[token] ^ _NEGATION_SALT if is_negated[token] else token_hashes[token]
        term_hashes[2 * token] = unigram
        term_hashes[2 * token + 1] = (
            np.uint64(0)
            if is_clause_start[token]
            else token_hashes[token - 1] * _BIGRAM_MULTIPLIER + unigram
        )
    return term_hashes.reshape(len(token_hashes), 2)
