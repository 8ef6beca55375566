"""The stages of `fit`, which communicate only through warehouse tables.

1. `splits.write_splits` writes `splits`.
2. `feature_tables.write_features` writes `features` and `vocabularies`.
3. `stressors.write_stressors` writes `stressors`.
4. `training.train_and_publish_model` writes `models`.
5. `evaluation.evaluate_model` writes `metrics`.
"""
