"""The DataFrame transformations of the fit's stages."""

import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

from shiftm3.config.recipes import RECIPES
from shiftm3.pipelines.fit.feature_tables import decode_training_data
from shiftm3.pipelines.fit.features import encode_features, fit_vocabularies, fit_vocabulary
from shiftm3.pipelines.fit.inputs import sample_subjects
from shiftm3.pipelines.fit.splits import SplitSize, assign_splits, count_split_sizes, is_abnormal
from shiftm3.pipelines.fit.stressors import pair_with_donors
from shiftm3.pipelines.generate import generate_records_dataframe
from shiftm3.spark.transfer import collect_arrow
from tests.support import builders


def assign_splits_and_labels(records):
    abnormal = is_abnormal(F.col("report"), ["normal ecg"])
    return assign_splits(records, 42).withColumn("abnormal", abnormal)


def count_records_by_subject(rows):
    return dict(rows.groupBy("subject").count().collect())


@pytest.fixture(scope="module")
def records(spark):
    return generate_records_dataframe(spark, 4000, seed=8).localCheckpoint()


@pytest.fixture(scope="module")
def splits(records):
    return assign_splits_and_labels(records).localCheckpoint()


def test_assign_splits_keeps_subjects_together_in_80_10_10_proportions(spark):
    subject_id = F.when(F.col("id") % 7 > 0, (F.col("id") % 20_000).cast("string"))
    rows = spark.range(60_000).select(
        F.concat(F.lit("r"), "id").alias("record_id"), subject_id.alias("subject_id")
    )
    actual = collect_arrow(assign_splits(rows, 42)).to_pandas()
    assert actual.groupby("subject_id").split.nunique().max() == 1
    assert actual[actual.subject_id.isna()].subject.is_unique
    proportions = actual.split.value_counts(normalize=True).to_dict()
    assert proportions == pytest.approx({"train": 0.8, "validation": 0.1, "test": 0.1}, abs=0.01)


def test_count_split_sizes_includes_empty_splits_in_order(spark):
    rows = spark.createDataFrame(
        [("test", 3), ("train", 1), ("train", 1), ("train", 2)], "split string, subject bigint"
    )
    assert list(count_split_sizes(rows).items()) == [
        ("train", SplitSize(records=3, subjects=2, multi_visit=1)),
        ("validation", SplitSize(records=0, subjects=0, multi_visit=0)),
        ("test", SplitSize(records=1, subjects=1, multi_visit=0)),
    ]


def test_is_abnormal_matches_keywords_as_whole_words(spark):
    expected = spark.createDataFrame(
        [
            ("Abnormal ECG", True),
            ("Sinus rhythm; NORMAL  ECG.", False),
            ("(ok)", False),
            (None, True),
        ],
        "report string, abnormal boolean",
    )
    abnormal = is_abnormal(F.col("report"), ["normal ecg", "(ok)"])
    actual = expected.select("report", abnormal.alias("abnormal"))
    assert_df_equality(actual, expected, ignore_nullable=True)


def test_sample_subjects_selects_whole_subjects_up_to_limit(splits):
    sampled_counts = count_records_by_subject(sample_subjects(splits, "train", 1000))
    assert 850 < sum(sampled_counts.values()) <= 1000
    assert sampled_counts.items() <= count_records_by_subject(splits).items()


def test_sample_subjects_excludes_oversized_bucket(spark):
    buckets = [0] * 30 + list(range(1, 51))
    rows = spark.createDataFrame([("train", bucket) for bucket in buckets], "split string, lot int")
    sampled_buckets = [row.lot for row in sample_subjects(rows, "train", 40).collect()]
    assert sorted(sampled_buckets) == list(range(1, 41))


def test_fit_vocabulary_breaks_ties_alphabetically_across_partitions(spark):
    rows = [
        (f"sinus Term{letter}", subject) for subject, letter in enumerate("tsrqponmlkjihgfedcba", 1)
    ]
    texts = spark.createDataFrame(rows, "report string, subject bigint").repartition(3)
    vocabulary = fit_vocabulary(texts, "report", 4, RECIPES["paper"])
    assert vocabulary.names == ("sinus", "terma", "termb", "termc")


@pytest.mark.parametrize("recipe_name", ["paper", "default"])
def test_spark_features_equal_in_memory_features(splits, recipe_name):
    recipe, rows = RECIPES[recipe_name], splits.repartition(3)
    vocabularies = fit_vocabularies(rows, recipe)
    features = collect_arrow(encode_features(rows, vocabularies, recipe.family))
    actual = decode_training_data(vocabularies, features, recipe, None, None)

    sorted_records = collect_arrow(splits).sort_by("record_id").to_pandas()
    expected = builders.make_training_data(sorted_records, sorted_records[:1], recipe)
    assert [v.names for v in actual.vocabularies] == [v.names for v in expected.vocabularies]
    assert abs(actual.interpretations - expected.interpretations).max() == 0
    assert abs(actual.reports - expected.reports).max() == 0
    assert (actual.fingerprints == expected.fingerprints).all()


def test_pair_with_donors_selects_valid_donors_regardless_of_partitioning(records, splits):
    expected = pair_with_donors(splits, 42).localCheckpoint()
    shuffled = assign_splits_and_labels(records.orderBy(F.rand(1)).repartition(5))
    assert_df_equality(pair_with_donors(shuffled, 42), expected, ignore_row_order=True)

    pairs = collect_arrow(expected).to_pandas()
    records_by_id = collect_arrow(splits).to_pandas().set_index("record_id")
    recipient, donor = (
        records_by_id.loc[pairs[column]].reset_index() for column in ("record_id", "donor_id")
    )
    assert not pairs.duplicated(["stressor", "record_id"]).any()
    assert (recipient.split == donor.split).all()
    assert (recipient.record_id != donor.record_id).all()
    assert ((recipient.subject_id == donor.subject_id) == (pairs.stressor == "other_visit")).all()
    assert (recipient.abnormal == donor.abnormal)[pairs.stressor == "hard_negative"].all()
    is_later_at_site = (recipient.site == donor.site) & (recipient.event_time <= donor.event_time)
    assert is_later_at_site[pairs.stressor == "next_record"].all()

    held_out = records_by_id[records_by_id.split != "train"]
    pair_counts = pairs.stressor.value_counts()
    for stressor in ("full_swap", "feature_mix", "text_splice", "hard_negative"):
        assert pair_counts[stressor] >= 0.99 * len(held_out)
    assert pair_counts["other_visit"] == held_out.subject_id.duplicated(keep=False).sum()
    assert pair_counts["next_record"] > len(held_out) / 2
