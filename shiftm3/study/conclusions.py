"""The paper's conclusions, each as a predicate on the study's metrics.

The predicates compare point estimates with thresholds that this project inferred from the paper.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from shiftm3.study.results import PAPER, PAPER_RATE, RECIPE_NAMES, ExperimentResult, MetricKey

_SWAP_RECALL, _SPLICE_RECALL, _MIX_RECALL, _HARD_NEGATIVE_RECALL = (
    MetricKey(stressor, "recall", PAPER_RATE)
    for stressor in ("full_swap", "text_splice", "feature_mix", "hard_negative")
)
_SWAP_AUROC = MetricKey("full_swap", "auroc")
_VISITS_FLAGGED = MetricKey("other_visit", "flagged", PAPER_RATE)

# Returns the values that a predicate compares, or raises KeyError if they were not measured.
_Selector = Callable[[ExperimentResult], tuple[float, ...]]


class Conclusion(NamedTuple):
    claim: str
    held: bool
    evidence: str


class _Hypothesis(NamedTuple):
    experiment: str
    claim: str
    selector: _Selector
    predicate: Callable[..., bool]
    evidence_template: str


def _select_variants(key: MetricKey, *variants: str) -> _Selector:
    return lambda result: tuple(result.get_value(variant, key) for variant in variants)


def _select_paper_and_best_baseline(key: MetricKey) -> _Selector:
    def select_values(result: ExperimentResult) -> tuple[float, ...]:
        baselines = [name for name, _ in result.estimates if name not in RECIPE_NAMES]
        if not baselines:
            raise KeyError(key)
        return result.get_value(PAPER, key), max(result.get_value(name, key) for name in baselines)

    return select_values


def _compute_recall_gains(result: ExperimentResult) -> tuple[float, ...]:
    pairs = (_select_paper_and_best_baseline(key)(result) for key in (_SPLICE_RECALL, _SWAP_RECALL))
    return tuple(paper - baseline for paper, baseline in pairs)


def _compute_masking_losses(result: ExperimentResult) -> tuple[float, ...]:
    return tuple(
        result.get_value("original", key) - result.get_value("masked", key)
        for key in (MetricKey("text_splice", "auroc"), _SWAP_AUROC)
    )


def _select_recall_by_vocabulary_size(result: ExperimentResult) -> tuple[float, ...]:
    variants = ("terms_500", "terms_1000", "terms_1500")
    term_count = MetricKey("clean", "interpretation_terms")
    if len(set(_select_variants(term_count, *variants)(result))) == 1:
        raise KeyError(term_count)  # the records have too few terms for the vocabularies to differ
    return _select_variants(_SWAP_RECALL, *variants)(result)


_RECALL_TEMPLATE = "recall at 5%: {:.1%} against {:.1%}"
# fmt: off
_HYPOTHESES = (
    *(
        _Hypothesis("baselines", f"The paper's recipe beats every lexical baseline on {errors}.",
                    _select_paper_and_best_baseline(key),
                    lambda paper, baseline: paper > baseline, _RECALL_TEMPLATE)
        for errors, key in (("full swaps", _SWAP_RECALL), ("hard negatives", _HARD_NEGATIVE_RECALL),
                            ("text splices", _SPLICE_RECALL))
    ),
    _Hypothesis("baselines",
                "Its gain over the lexical baselines is larger on partial errors than on full swaps.",
                _compute_recall_gains, lambda partial, full: partial > max(full, 0),
                "recall gain on text splices {:+.1%}, on full swaps {:+.1%}"),
    _Hypothesis("encoders", "The paper's recipe beats frozen encoders.",
                _select_paper_and_best_baseline(_SWAP_AUROC),
                lambda paper, baseline: paper > baseline, "full-swap AUROC: {:.3f} against {:.3f}"),
    _Hypothesis("main", "The paper's recipe flags most other-visit pairs.",
                _select_variants(_VISITS_FLAGGED, PAPER),
                lambda flagged: flagged > 0.5, "{:.1%} flagged at 5%"),
    _Hypothesis("frontier", "Most other-visit pairs are flagged even at a false-flag rate of 1%.",
                _select_variants(_VISITS_FLAGGED._replace(rate=0.01), PAPER),
                lambda flagged: flagged > 0.5, "{:.1%} flagged"),
    _Hypothesis("seeds", "The seed changes full-swap recall by less than a percentage point.",
                _select_variants(_SWAP_RECALL, "paper_standard_deviation"),
                lambda deviation: deviation < 0.01, "standard deviation {:.2%}"),
    _Hypothesis("ablation", "The task loss has no effect on conflict scores.",
                _select_variants(MetricKey("clean", "largest_score_change"), "no_task_loss"),
                lambda change: change == 0, "largest change in a score: {:g}"),
    _Hypothesis("ablation", "Without the contrastive loss, recall falls by more than half.",
                _select_variants(_SWAP_RECALL, "no_contrastive_loss", "full"),
                lambda ablated, full: ablated < full / 2, _RECALL_TEMPLATE),
    _Hypothesis("ablation",
                "Without the swap loss, recall of feature mixes falls by a percentage point or more.",
                _select_variants(_MIX_RECALL, "no_swap_loss", "full"),
                lambda ablated, full: ablated <= full - 0.01, _RECALL_TEMPLATE),
    *(
        _Hypothesis("temporal",
                    f"A temporal weight of 2, against 0, {effect} by a percentage point or more.",
                    _select_variants(key, "weight_2_margin_0.5", "weight_0_margin_0.5"),
                    lambda weight_2, weight_0: weight_2 <= weight_0 - 0.01, "{:.1%} against {:.1%}")
        for effect, key in (("lowers flags on other visits", _VISITS_FLAGGED),
                            ("lowers full-swap recall", _SWAP_RECALL))
    ),
    _Hypothesis("vocabulary",
                "More than 500 interpretation terms add less than a percentage point of recall.",
                _select_recall_by_vocabulary_size,
                lambda smallest, *larger: max(larger) < smallest + 0.01,
                "recall at 5%: {:.1%}, {:.1%} and {:.1%}"),
    _Hypothesis("masking", "With shared terms masked, full-swap AUROC stays above 0.9.",
                _select_variants(_SWAP_AUROC, "masked", "original"),
                lambda masked, _: masked > 0.9, "{:.3f} against {:.3f} unmasked"),
    _Hypothesis("masking", "Masking lowers AUROC more on text splices than on full swaps.",
                _compute_masking_losses, lambda partial, full: partial > max(full, 0),
                "AUROC lost: {:.3f} against {:.3f}"),
)
# fmt: on


def evaluate_conclusions(results: Mapping[str, ExperimentResult]) -> Iterator[Conclusion]:
    """Yield each conclusion whose metrics are in `results`, and whether it held."""
    for experiment, claim, selector, predicate, evidence_template in _HYPOTHESES:
        with suppress(KeyError):
            values = selector(results[experiment])
            yield Conclusion(claim, bool(predicate(*values)), evidence_template.format(*values))
