"""One person's results, as the plain data that a study's folder keeps."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..measure.tables import Record
from .measures.outcomes import OutcomeMeasure


@dataclass
class PersonResults:
    person: str
    fingerprint: str = ""
    """Of her fast scan, by which a copy is known."""
    codes: dict[str, str] = field(default_factory=dict)
    """By method, the name of its volume in the blinded reading. The order is that of the examples."""
    trained_on: list[str] = field(default_factory=list)
    """The methods that were left out, because their model had seen this person."""
    refused: list[str] = field(default_factory=list)
    """A sentence for each image from elsewhere that could not be used."""
    values: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    """By outcome, by method, and by part: an ROI, an artery or a reader."""
    rois: list[Record] = field(default_factory=list)
    arteries: list[Record] = field(default_factory=list)
    features: list[Record] = field(default_factory=list)
    """Each feature's CCC across her squares."""
    feature_values: list[Record] = field(default_factory=list)
    """The features themselves: in her masks, and as the mean of her squares."""
    acquisitions: list[Record] = field(default_factory=list)
    facts: Record = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, outcome: OutcomeMeasure, method: str, value: float | None, part: str = "") -> None:
        """Keep one value of one ROI or reader, which `part` names. A missing value is passed over."""
        if value is not None and np.isfinite(value):
            self.values.setdefault(outcome.key, {}).setdefault(method, {})[part] = float(value)

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        """A measure that fails does not cost the person the others."""
        try:
            yield
        except InputError as reason:
            self.notes.append(f"No {what}. {reason}")
