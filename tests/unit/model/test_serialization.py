"""The stored format, including the models and vocabularies that the first release wrote."""

import json
import tarfile
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder

from shiftm3.api import load_model
from shiftm3.config.recipes import DEFAULT_PRIOR, Recipe
from shiftm3.errors import UnsupportedFormatError
from shiftm3.model import serialization
from shiftm3.model.default_scorer import DefaultScorer, FusionInputs
from shiftm3.model.paper_scorer import PaperScorer
from shiftm3.model.serialization import FORMAT_VERSION, deserialize, serialize
from shiftm3.model.stored_format import STORED_CLASSES, StoredClass
from tests.support.paths import ROOT

# The order of float32 sums depends on the CPU and on the versions of Numba and NumPy. With those
# that wrote the fixture the scores are identical; with others they differ by up to 1.2e-7.
ROUNDING_TOLERANCE = 2 * np.finfo(np.float32).eps


@pytest.fixture(scope="module")
def fixture_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("format_1")
    with tarfile.open(ROOT / "tests/fixtures/format_1.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    return directory


def read_table(fixture_directory, name, order_by):
    table = DeltaTable(fixture_directory / "warehouse" / name)
    result = QueryBuilder().register("t", table).execute(f"SELECT * FROM t ORDER BY {order_by}")
    return pa.table(result.read_all()).to_pydict()


def screen_stored_records(fixture_directory, model):
    records = read_table(fixture_directory, "records", "record_id")
    rate = model.recipe.false_flag_rate
    screened = model.screen_to_arrow(
        records["interpretation"], records["report"], rate, DEFAULT_PRIOR
    )
    return screened.to_pydict()


@pytest.mark.parametrize(("version", "scorer_class"), [(1, PaperScorer), (2, DefaultScorer)])
def test_format_1_model_reproduces_its_scores(fixture_directory, version, scorer_class):
    model = load_model(fixture_directory / "warehouse", version)
    expected = pq.read_table(fixture_directory / f"scores_{version}.parquet").to_pydict()

    actual = screen_stored_records(fixture_directory, model)

    assert type(model.scorer) is scorer_class
    scores = np.array(expected["conflict_score"])
    np.testing.assert_allclose(actual["conflict_score"], scores, rtol=0, atol=ROUNDING_TOLERANCE)
    # A p-value is a step function of the score, so it is checked at the stored score.
    assert model.calibration.compute_p_values(scores).tolist() == expected["p_value"]
    assert actual["mismatch_probability"] == pytest.approx(expected["mismatch_probability"], 1e-4)
    assert [p_value <= model.recipe.false_flag_rate for p_value in actual["p_value"]] == [
        status == "flagged" for status in expected["status"]
    ]
    unknown_shares = ["interpretation_unknown_share", "report_unknown_share"]
    for name in ("reason", "is_partial", "evidence", "report_fingerprint", *unknown_shares):
        assert actual[name] == expected[name], name


@pytest.mark.parametrize(
    ("column", "dtype", "tolerance"), [("signature", np.int8, 1), ("profile", np.float16, 0.01)]
)
def test_format_1_model_reproduces_its_stored_vectors(fixture_directory, column, dtype, tolerance):
    """The tolerance is one quantization step."""
    expected_rows = read_table(fixture_directory, "scores", "record_id")
    actual_rows = screen_stored_records(
        fixture_directory, load_model(fixture_directory / "warehouse")
    )
    actual, expected = (
        np.frombuffer(b"".join(filter(None, rows[column])), dtype).astype(float)
        for rows in (actual_rows, expected_rows)
    )
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)
    assert (actual == expected).mean() > 0.999


@pytest.mark.parametrize(("table", "row_count"), [("models", 2), ("vocabularies", 1)])
def test_format_1_rows_are_written_back_byte_for_byte(fixture_directory, table, row_count):
    rows = read_table(fixture_directory, table, "description")
    stored = list(zip(rows["description"], rows["weights"], strict=True))
    assert [serialize(deserialize(*row)) == row for row in stored] == [True] * row_count


def test_load_model_does_not_modify_a_format_1_warehouse(fixture_directory):
    def list_files():
        return {path: path.stat().st_mtime_ns for path in fixture_directory.rglob("*")}

    before = list_files()
    assert load_model(fixture_directory / "warehouse").version == 2
    assert list_files() == before


def test_stored_names_are_pinned():
    actual = {(c.name, " ".join([*c.attributes, *c.constants])) for c in STORED_CLASSES}
    assert actual == {
        ("Model", "recipe scorer calibration matcher version"),
        ("Scorer", "vocabularies streams fusion held_out"),
        ("Vocabulary", "style names keys idf"),
        ("Stream", "interpretation report scale"),
        ("Tower", "first first_scales first_bias second second_bias"),
        ("Calibration", "scores tail knots log_ratios error_share swap_scores"),
        ("Matcher", "streams weights signature_weights common_reports report_shares"),
    }
    assert " ".join(Recipe.model_fields) == (
        "name seed interpretation_terms report_terms min_subjects max_records hidden_size"
        " embedding_size dropout learning_rate batch_size epochs task_weight contrastive_weight"
        " temporal_weight swap_weight margin"
    )


def test_every_attribute_of_a_stored_class_is_declared():
    for stored_class in STORED_CLASSES:
        attributes = {field.name for field in fields(stored_class.python_class)}
        assert set(stored_class.attributes.values()) == attributes


def test_stored_fusion_weights_have_one_column_per_input(fixture_directory):
    scorer = load_model(fixture_directory / "warehouse", 2).scorer
    assert scorer.fusion_weights.shape == (3, len(FusionInputs._fields))


def test_round_trip_preserves_results(model, records):
    texts = records.interpretation, records.report[::-1]
    actual = deserialize(*serialize(model)).screen_pairs(*texts, 0.05)
    pd.testing.assert_frame_equal(actual, model.screen_pairs(*texts, 0.05), check_exact=True)


def test_newer_format_version_is_rejected():
    with pytest.raises(UnsupportedFormatError, match=r"format version \d.*Upgrade"):
        deserialize(*serialize(()), FORMAT_VERSION + 1)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"part": "History", "fields": {}}, "History"),
        ({"part": "Vocabulary", "fields": {"language": "de"}}, "language"),
        ({"recipe": {"warmup": 3}}, "warmup"),
    ],
)
def test_unknown_stored_names_are_rejected_without_a_format_version(node, message):
    _, weights = serialize(())
    with pytest.raises(UnsupportedFormatError, match=f"{message}.*Upgrade"):
        deserialize(json.dumps(node), weights)


def test_undeclared_class_cannot_be_serialized():
    with pytest.raises(TypeError, match="STORED_CLASSES"):
        serialize({"key": 1})


def test_added_and_converted_fields_keep_older_data_readable(monkeypatch):
    @dataclass
    class Window:
        minutes: int
        limit: int = 7

    current = StoredClass("Span", Window, {"minutes": "minutes", "limit": "limit"})
    older = replace(current, attributes={"hours": "minutes"}, decoders={"hours": lambda n: 60 * n})
    monkeypatch.setattr(serialization, "STORED_CLASSES", (current, older))
    description, weights = serialize(Window(5, 1))

    assert json.loads(description) == {"part": "Span", "fields": {"minutes": 5, "limit": 1}}
    assert deserialize('{"part": "Span", "fields": {"minutes": 5}}', weights) == Window(5, 7)
    assert deserialize('{"part": "Span", "fields": {"hours": 2}}', weights) == Window(120, 7)
