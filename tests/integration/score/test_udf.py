import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer

from shiftm3.config.recipes import RECIPES
from shiftm3.model.paper_scorer import PaperScorer
from shiftm3.pipelines.score.scores import score_with_arrow, score_with_pandas_udf
from shiftm3.training.paper import export_identity_stream, train_paper_network
from tests.support import builders


@pytest.fixture(scope="module")
def reference(training_records, paper_model, records):
    """A model, and its scores for `records[:300]` according to scikit-learn and torch."""
    recipe = RECIPES["paper"].model_copy(update={"epochs": 1})
    data = builders.make_training_data(training_records, training_records[:1], recipe)
    network = train_paper_network(data, recipe, torch.device("cpu"))
    model = replace(
        paper_model, scorer=PaperScorer(data.vocabularies, (export_identity_stream(network),))
    )
    features = [
        TfidfVectorizer(vocabulary=vocabulary.names, dtype=np.float32)
        .fit(training_records[view])
        .transform(records[view][:300])
        for vocabulary, view in zip(data.vocabularies, ("interpretation", "report"), strict=True)
    ]
    with torch.no_grad():
        cosines = network.identity(*(torch.tensor(matrix.toarray()) for matrix in features))
    return model, (1 - cosines.diagonal()) / 2


@pytest.mark.parametrize("score", [score_with_pandas_udf, score_with_arrow])
def test_udf_matches_scikit_learn_and_torch(spark, reference, records, score):
    model, expected = reference
    scored = score(builders.to_spark_records(spark, records[:300]), model, rate=0.05, prior=0.001)
    actual = [row.conflict_score for row in scored.select("conflict_score").collect()]
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_filter_on_scores_evaluates_udf_once(spark, paper_model, records):
    rows = builders.to_spark_records(spark, records[:5])
    scored = score_with_pandas_udf(rows, paper_model, rate=0.05, prior=0.001)
    query = scored.where("status = 'flagged' AND p_value < 0.01")._jdf.queryExecution()
    assert len(re.findall(r"score_texts\(", query.executedPlan().toString())) == 1
