import numpy as np
import pytest

from shiftm3.study.comparisons import run_encoders
from shiftm3.study.encoders import EncoderUnavailableError, FrozenEncoder
from shiftm3.study.results import MetricKey, Variant
from shiftm3.text.tokenizer import to_text_array

transformers = pytest.importorskip("transformers")


def save_tiny_encoder(directory, seed):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "sinus", "rhythm", "atrial", "block"]
    transformers.set_seed(seed)
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(words), num_hidden_layers=1, **shape)
    transformers.BertModel(config).save_pretrained(directory)
    (directory / "vocab.txt").write_text("\n".join(words))


def test_minilm_scores_paraphrase_below_unrelated_text():
    try:
        encoder = FrozenEncoder("MiniLM", "cpu")
    except EncoderUnavailableError:
        pytest.skip("MiniLM cannot be downloaded")
    interpretations = to_text_array(["The heart rate is slow."] * 4)
    reports = to_text_array(
        ["The heart rate is slow.", "a low pulse", "left axis deviation " * 300, None]
    )

    same, paraphrase, unrelated, empty = encoder(interpretations, reports)

    assert same == pytest.approx(0, abs=1e-5)
    assert same < paraphrase < unrelated
    assert np.isnan(empty)


def test_local_encoder_is_scored_and_invalid_directory_is_noted(stored_runs, make_runner, tmp_path):
    valid_directory, empty, store = tmp_path / "valid", tmp_path / "empty", dict(stored_runs)
    empty.mkdir()

    def run_with_new_encoder(seed):
        save_tiny_encoder(valid_directory, seed)
        return run_encoders(make_runner(store, encoders=[str(valid_directory), str(empty)]))

    first, replaced = run_with_new_encoder(0), run_with_new_encoder(1)

    assert set(first.estimates) == {
        Variant(str(valid_directory)),
        Variant("paper"),
        Variant("default"),
    }
    assert [note.split(":")[0] for note in first.notes] == [f"{empty} was not run"]
    auroc = MetricKey("full_swap", "auroc")
    assert first.get_value(str(valid_directory), auroc) != replaced.get_value(
        str(valid_directory), auroc
    )
