"""Measurements on scans. World coordinates are LPS, in mm.

scipy, SimpleITK and PyRadiomics load on first use. `measure_rois`, `wall_profile`, `find_wall` and
`square_corners` touch only the voxels near an ROI, and are quick enough for a live panel.
"""

from .geometry.registration import align
from .geometry.scans import Alignment, Scan
from .quality.brisque import BrisqueResult, brisque, brisque_score
from .quality.noise_map import noise_map
from .quality.snr import Measurement, measure_rois
from .radiomics.ccc import Concordance, ccc_by_group, concordance
from .radiomics.features import has_pyradiomics
from .radiomics.mask_features import FeatureValues, radiomics_features
from .radiomics.people import PeopleConcordance, concordance_across_people
from .radiomics.reproducibility import RadiomicsResult, radiomics_concordance
from .radiomics.square_choice import FEWEST_SQUARES, choose_squares
from .radiomics.squares import propose_squares, square_corners, tile_region
from .radiomics.tables import people_feature_table, people_group_table, values_table
from .tables import (
    Table,
    alignment_record,
    brisque_record,
    brisque_table,
    feature_table,
    group_table,
    measurement_table,
    radiomics_record,
)
from .wall.one_click import find_wall
from .wall.profile import WallProfile, wall_profile

__all__ = [
    "FEWEST_SQUARES",
    "Alignment",
    "BrisqueResult",
    "Concordance",
    "FeatureValues",
    "Measurement",
    "PeopleConcordance",
    "RadiomicsResult",
    "Scan",
    "Table",
    "WallProfile",
    "align",
    "alignment_record",
    "brisque",
    "brisque_record",
    "brisque_score",
    "brisque_table",
    "ccc_by_group",
    "choose_squares",
    "concordance",
    "concordance_across_people",
    "feature_table",
    "find_wall",
    "group_table",
    "has_pyradiomics",
    "measure_rois",
    "measurement_table",
    "noise_map",
    "people_feature_table",
    "people_group_table",
    "propose_squares",
    "radiomics_concordance",
    "radiomics_features",
    "radiomics_record",
    "square_corners",
    "tile_region",
    "values_table",
    "wall_profile",
]
