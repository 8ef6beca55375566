"""The scoring baseline: the paper's model in scikit-learn and torch, inside `predict_batch_udf`.

As a script: spark-submit benchmarks/baseline_scorer.py WAREHOUSE SOURCE OUTPUT
"""

import sys
from collections.abc import Callable
from dataclasses import asdict

import numpy as np
from pyspark.ml.functions import predict_batch_udf
from pyspark.sql import DataFrame
from pyspark.sql.types import DoubleType

from shiftm3.config.settings import SparkSettings
from shiftm3.model.model import Model
from shiftm3.spark.session import open_session
from shiftm3.storage.model_registry import find_model, load_model
from shiftm3.storage.warehouse import Warehouse


def build_baseline_scorer(model: Model) -> Callable[[DataFrame], DataFrame]:
    """Return a transformation from records to `record_id` and `conflict_score`.

    Each worker loads the model once, and reuses it for all calls of the returned function.
    """
    (dual_encoder,) = model.scorer.encoders
    parameters = {
        view: (vocabulary.names, vocabulary.idf, asdict(dual_encoder.towers.get(view)))
        for view, vocabulary in model.scorer.vocabularies.items()
    }

    def load_predictor() -> Callable:
        import torch
        from sklearn.feature_extraction.text import TfidfVectorizer

        def build_embedder(terms: tuple[str, ...], idf: np.ndarray, arrays: dict) -> Callable:
            vectorizer = TfidfVectorizer(vocabulary=terms, stop_words="english", dtype=np.float32)
            vectorizer.idf_ = idf
            tower = {name: torch.tensor(array) for name, array in arrays.items()}

            def embed_texts(texts: np.ndarray) -> torch.Tensor:
                features = torch.from_numpy(vectorizer.transform(texts).toarray())  # (B, terms)
                hidden = torch.addmm(
                    tower["hidden_bias"], features, tower["hidden_weights"]
                ).relu_()
                return torch.addmm(tower["output_bias"], hidden, tower["output_weights"])

            return embed_texts

        embed_interpretations = build_embedder(*parameters["interpretation"])
        embed_reports = build_embedder(*parameters["report"])

        def predict_scores(interpretations: np.ndarray, reports: np.ndarray) -> np.ndarray:
            embeddings = embed_interpretations(interpretations), embed_reports(reports)
            return ((1 - torch.cosine_similarity(*embeddings)) / 2).double().numpy()

        return predict_scores

    udf = predict_batch_udf(load_predictor, return_type=DoubleType(), batch_size=1000)
    return lambda records: records.select(
        "record_id", udf("interpretation", "report").alias("conflict_score")
    )


def main(warehouse_path: str, source_path: str, output_path: str) -> None:
    with open_session(SparkSettings()) as spark:  # the same Spark settings as the nightly job
        warehouse = Warehouse(spark, warehouse_path)
        score_records = build_baseline_scorer(load_model(warehouse, find_model(warehouse)))
        scores = score_records(spark.read.format("delta").load(source_path))
        scores.write.format("delta").mode("overwrite").save(output_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
