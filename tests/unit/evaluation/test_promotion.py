import numpy as np

from shiftm3.evaluation.promotion import is_near_chance, measure_significant_loss
from tests.support import builders


def test_model_of_unrelated_columns_is_near_chance_and_worse(paper_model, training_records):
    unrelated = training_records.assign(report=np.roll(training_records.report, 1500))
    random_model = builders.train_model("paper", unrelated, epochs=1)
    validation = builders.to_text_batch(builders.generate_frame(500, seed=6))
    assert is_near_chance(random_model)
    assert not is_near_chance(paper_model)
    assert measure_significant_loss(random_model, paper_model, validation) > 0.3
    assert measure_significant_loss(paper_model, random_model, validation) is None
