"""The former home of blinded scoring."""

from .scoring.scores import DELINEATION, QUALITY, SCORES, Score, read_scores
from .scoring.session import ScoringSession as Reading
from .scoring.volumes import READING_FOLDER as FOLDER
from .scoring.volumes import TISSUE_VALUE, list_for_reading, volume_file, write_blinded

__all__ = [
    "DELINEATION",
    "FOLDER",
    "QUALITY",
    "SCORES",
    "TISSUE_VALUE",
    "Reading",
    "Score",
    "list_for_reading",
    "read_scores",
    "volume_file",
    "write_blinded",
]
