"""The interface of a check."""

from typing import Protocol

import numpy as np
import pyarrow as pa

from shiftm3.text.text_batch import ByView

type Signals = dict[str, pa.Array]  # one value per record; names are unique across checks


class Check(Protocol):
    def compute_signals(self, texts: ByView[pa.Array]) -> Signals:
        """Compute the named signals of every record. A signal is null where it is undefined."""

    def explain_flags(
        self, texts: ByView[pa.Array], signals: Signals, is_flagged: np.ndarray
    ) -> Signals:
        """Compute the details that only flagged records get, from the signals of all checks."""
