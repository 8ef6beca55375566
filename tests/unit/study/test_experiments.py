import statistics
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from shiftm3.config.settings import load_settings
from shiftm3.config.study import EXPERIMENTS, StudySettings
from shiftm3.errors import InputError, UsageError
from shiftm3.evaluation.detection import Metric
from shiftm3.evaluation.metrics import Estimate
from shiftm3.evaluation.stress import Stressor, StressTest, StressTestScores
from shiftm3.model.calibration import Calibration
from shiftm3.study.comparisons import measure_undetectable_swaps
from shiftm3.study.conclusions import evaluate_conclusions
from shiftm3.study.cross_validation import pool_fold_scores
from shiftm3.study.data import LabeledRecords
from shiftm3.study.experiments import EXPERIMENT_FUNCTIONS
from shiftm3.study.hidden_errors import draw_swap_permutation
from shiftm3.study.lexical import fit_word_cosine
from shiftm3.study.masking import compute_masked_scores
from shiftm3.study.published import PUBLISHED
from shiftm3.study.results import ExperimentResult, MetricKey, Variant
from shiftm3.text.text_batch import ByView
from shiftm3.text.tokenizer import to_text_array

AUROC, RECALL = MetricKey("full_swap", "auroc"), MetricKey("full_swap", "recall", 0.05)


def build_swap_test(interpretations, reports, donors):
    rows = np.arange(len(reports))
    records = pa.table({"subject": rows, "interpretation": interpretations, "report": reports})
    return StressTest(records, {Stressor.FULL_SWAP: (rows, np.array(donors))})


def test_default_experiments_depend_on_record_count_and_encoders():
    default, with_encoder = StudySettings(), StudySettings(encoders=["MiniLM"])
    assert set(EXPERIMENTS) - set(default.select_experiments(None, 4_999)) == {"encoders"}
    assert set(EXPERIMENTS) - set(with_encoder.select_experiments(None, 5_000)) == {
        "cross_validation"
    }
    assert default.select_experiments(["cross_validation", "main"], 10**6) == [
        "main",
        "cross_validation",
    ]


@pytest.mark.parametrize("seeds", ["[]", "[1, 1]", "[-1]"])
def test_invalid_seeds_are_rejected(seeds):
    with pytest.raises(UsageError, match=r"study\.seeds"):
        load_settings(None, [f"study.seeds={seeds}"])


def test_every_scorer_has_auroc_above_chance(study_results):
    for experiment, scorer_count in (("baselines", 5), ("cross_validation", 4)):
        assert len(study_results[experiment].estimates) == scorer_count
        for variant, estimates in study_results[experiment].estimates.items():
            if variant.name != "any_text_screen":
                assert 0.55 < estimates[AUROC].low < estimates[AUROC].value, (experiment, variant)


def test_only_task_loss_ablation_leaves_scores_unchanged(study_results):
    change, result = MetricKey("clean", "largest_score_change"), study_results["ablation"]
    assert result.get_value("no_task_loss", change) == 0
    for loss in ("contrastive", "temporal", "swap"):
        assert result.get_value(f"no_{loss}_loss", change) > 0


def test_seeds_experiment_reports_mean_and_sample_standard_deviation(study_results):
    estimates = study_results["seeds"].estimates
    values = [estimates[Variant("paper", seed)][AUROC].value for seed in (42, 43)]
    assert values[0] != values[1]
    assert estimates[Variant("paper")][AUROC].value == pytest.approx(statistics.mean(values))
    deviation = estimates[Variant("paper_standard_deviation")][AUROC].value
    assert deviation == pytest.approx(statistics.stdev(values))


def test_frontier_omits_unsupported_rate(study_results):
    rates = {key.rate for key in study_results["frontier"].estimates[Variant("paper")]}
    assert rates == {None, 0.01, 0.02, 0.05, 0.1, 0.2}


def test_every_published_metric_is_measured(study_results):
    for experiment in ("frontier", "ablation", "temporal", "vocabulary", "masking", "audit"):
        for variant, estimates in PUBLISHED[experiment].items():
            for key in estimates:
                assert np.isfinite(study_results[experiment].get_value(variant.name, key))


def test_vocabulary_experiment_runs_on_more_than_65535_distinct_words(make_runner):
    runner = make_runner({}, epochs=1)
    texts, rare_count = runner.train.texts, 70_000 // len(runner.train.sample_buckets) + 1
    interpretations = [
        " ".join([text, *(f"rare{row}x{index}" for index in range(rare_count))])
        for row, text in enumerate(texts.interpretations.to_pylist())
    ]
    runner.train = runner.train._replace(
        texts=texts._replace(interpretations=to_text_array(interpretations))
    )

    result = EXPERIMENT_FUNCTIONS["vocabulary"](runner)

    weights = TfidfVectorizer(stop_words="english").fit_transform(interpretations)
    assert weights.shape[1] > 65_535
    counts = CountVectorizer(stop_words="english").fit_transform(interpretations).sum(axis=0).A1
    expected = weights[:, np.argsort(-counts, kind="stable")[:500]].sum() / weights.sum()
    actual = result.get_value("terms_500", MetricKey("clean", "interpretation_coverage"))
    assert actual == pytest.approx(expected, rel=1e-3)


def test_audit_lists_misclassifications_worst_first(study_results, study_data):
    audits, count = study_results["audit"].audits, len(study_data.test.records)
    missed, flagged = audits["audit_swaps_missed"], audits["audit_visits_flagged"]
    assert len(missed) == round(count * (1 - study_results["ablation"].get_value("full", RECALL)))
    assert max(row["p_value"] for row in flagged) <= 0.05 < min(row["p_value"] for row in missed)
    for rows, descending in ((missed, False), (flagged, True)):
        scores = [row["conflict_score"] for row in rows]
        assert len(set(scores)) > 1
        assert scores == sorted(scores, reverse=descending)
        assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))


def test_resumed_study_gives_same_metrics_without_training(
    study_results, stored_runs, make_runner, monkeypatch
):
    monkeypatch.setattr(
        "shiftm3.study.runner.fit_model", lambda *_: pytest.fail("a model was retrained")
    )
    for name in ("temporal", "hidden_errors", "cross_validation"):
        resumed = EXPERIMENT_FUNCTIONS[name](make_runner(stored_runs, seeds=[42]))
        assert resumed.estimates == study_results[name].estimates


def test_stored_run_is_not_reused_for_different_recipe(stored_runs, make_runner):
    store = dict(stored_runs)
    runner = make_runner(store, epochs=2)
    assert runner.get_model(runner.get_recipe("paper")).recipe.epochs == 2
    assert len(store) == len(stored_runs) + 1


def test_cross_validation_rejects_too_few_subjects(make_runner):
    runner = make_runner({})
    runner.cross_validation_test = StressTest(runner.cross_validation_test.records[:2], {})
    with pytest.raises(InputError, match="too few subjects for the experiment cross_validation"):
        EXPERIMENT_FUNCTIONS["cross_validation"](runner)


def test_digest_depends_on_records_and_pairs_but_not_chunking(study_data):
    train, test = study_data.train, study_data.test
    rechunked = pa.concat_tables([train[:100], train[100:]])
    assert replace(study_data, train=rechunked).compute_digest() == study_data.compute_digest()

    reports = pa.array(["edited", *train["report"].to_pylist()[1:]])
    edited = train.set_column(train.column_names.index("report"), "report", reports)
    rows, donors = test.pairs[Stressor.FULL_SWAP]
    reordered = replace(test, pairs=test.pairs | {Stressor.FULL_SWAP: (rows, donors[::-1])})
    changes = (
        {},
        {"train": edited},
        {"validation": study_data.validation[1:]},
        {"test": reordered},
    )
    assert len({replace(study_data, **change).compute_digest() for change in changes}) == 4


def test_sample_subjects_keeps_whole_subjects(study_data):
    records = LabeledRecords.from_table(study_data.train)
    sampled = records.sample_subjects(200).texts.subjects
    assert 150 < len(sampled) <= 200
    assert np.isin(records.texts.subjects, sampled).sum() == len(sampled)
    assert set(records.sample_subjects(0).sample_buckets) == {records.sample_buckets.min()}


def test_masking_zeroes_only_shared_terms(stored_runs, make_runner):
    runner = make_runner(stored_runs)
    scorer = runner.get_model(runner.get_recipe("paper")).scorer
    texts = (
        to_text_array(["sinus rhythm atrial", "sinus"]),
        to_text_array(["sinus rhythm block", "block"]),
    )
    features = [
        vocabulary.transform(view)
        for vocabulary, view in zip(scorer.vocabularies, texts, strict=True)
    ]
    for vocabulary, matrix in zip(scorer.vocabularies, features, strict=True):
        matrix[0, [vocabulary.names.index(term) for term in ("sinus", "rhythm")]] = 0

    masked, unmasked = compute_masked_scores(scorer, *texts), scorer.compute_conflict_scores(*texts)

    assert masked == pytest.approx(scorer.score_matrices(ByView(*features)))
    assert masked[0] != pytest.approx(unmasked[0])
    assert masked[1] == pytest.approx(unmasked[1])


def test_word_cosine_matches_unseen_words_and_returns_nan_for_null(study_data):
    texts = LabeledRecords.from_table(study_data.train).texts
    scores = fit_word_cosine(texts, texts)(
        to_text_array(["zebra", "zebra", None]), to_text_array(["Zebra", "okapi", "okapi"])
    )
    np.testing.assert_allclose(scores, [0, 1, np.nan], atol=1e-6)


def test_swap_is_undetectable_if_either_view_has_equal_words():
    test = build_swap_test(["a b", "A  b", "c", "d"], ["x", "y", "z", "z"], donors=[1, 2, 3, 0])
    (metric,) = measure_undetectable_swaps(test)
    assert metric.estimate.value == 0.5


def test_swap_permutation_pairs_different_subjects():
    subjects = np.arange(1000) // 250
    donors = draw_swap_permutation(subjects, 0.02, np.random.default_rng(0))
    is_swapped = donors != np.arange(1000)
    assert is_swapped.sum() == 20
    assert (donors[donors] == np.arange(1000)).all()
    assert (subjects[donors] != subjects)[is_swapped].all()


def test_pooled_scores_keep_their_fold_calibration():
    test = build_swap_test(["a"] * 4, ["b"] * 4, donors=[2, 3, 0, 1])
    strict, lenient = (
        Calibration.fit(
            np.linspace(0, max_score, count),
            np.linspace(max_score, 1, 50),
            correct_contamination=False,
        )
        for max_score, count in ((0.3, 199), (0.8, 49))
    )
    runs_by_fold = {
        0: StressTestScores(
            np.array([0.1, 0.2]), {Stressor.FULL_SWAP: np.array([0.5, 0.6])}, strict
        ),
        1: StressTestScores(
            np.array([0.4, np.nan]), {Stressor.FULL_SWAP: np.array([0.55, 0.9])}, lenient
        ),
    }

    clean, stressed, calibration = pool_fold_scores(test, np.array([0, 1, 0, 1]), runs_by_fold)

    np.testing.assert_array_equal(clean, [0.1, 0.4, 0.2, np.nan])
    flagged = calibration.compute_p_values(stressed[Stressor.FULL_SWAP]) <= 0.05
    assert flagged.tolist() == [True, False, True, True]
    assert calibration.compute_probabilities(clean[1], 0.5) == lenient.compute_probabilities(
        clean[1], 0.5
    )
    assert calibration.supports_rate(0.02)
    assert not calibration.supports_rate(0.01)


def test_conclusions_hold_on_published_values():
    results = {}
    for experiment, variants in PUBLISHED.items():
        results[experiment] = ExperimentResult()
        for (name, seed), values in variants.items():
            results[experiment].add_metrics(
                name, (Metric(*key, Estimate(value)) for key, value in values.items()), seed
            )
    conclusions = list(evaluate_conclusions(results))
    assert len(conclusions) == 12  # of 16; the metrics of the other 4 are not published
    assert all(conclusion.held for conclusion in conclusions)

    results["masking"].add_metrics("masked", [Metric(*AUROC, Estimate(0.6))])
    failed = [claim for claim, held, _ in evaluate_conclusions(results) if not held]
    assert failed == [
        "With shared terms masked, full-swap AUROC stays above 0.9.",
        "Masking lowers AUROC more on text splices than on full swaps.",
    ]
