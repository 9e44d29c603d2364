"""Feature values, and their CCC across people, as tables."""

from collections.abc import Iterable, Mapping

from ..tables import Record, Table, ccc_records, finite_or_none
from .ccc import ccc_by_group
from .mask_features import FeatureValues
from .people import PeopleConcordance


def values_record(row: FeatureValues) -> Record:
    """One row of `radiomics_features`, fit for JSON."""
    about = {"volume": row.volume, "roi": row.roi, "voxels": row.voxels, "gain": row.gain, "note": row.note}
    return about | {"features": {name: finite_or_none(value) for name, value in row.features.items()}}


def values_table(rows: Iterable[FeatureValues] | Mapping[str, Iterable[FeatureValues]]) -> Table:
    """A row for each ROI and image, and a column for each feature. A dict by person adds that column.

    Example:
        >>> Path("values.csv").write_bytes(values_table(rows).csv())  # doctest: +SKIP
    """
    records = []
    for person, own in rows.items() if isinstance(rows, Mapping) else [(None, rows)]:
        for record in map(values_record, own):
            features = record.pop("features")
            records.append(({} if person is None else {"person": person}) | record | features)
    return Table.of(records)


def people_feature_table(results: Iterable[PeopleConcordance]) -> Table:
    """For each ROI, image and feature of `concordance_across_people`: the CCC and its 95% interval."""
    return Table.of(
        {"roi": each.roi, "volume": each.volume, **record, "people": each.people}
        for each in results
        for record in ccc_records(each.features, each.concordance)
    )


def people_group_table(results: Iterable[PeopleConcordance]) -> Table:
    """For each ROI and image of `concordance_across_people`: the rows of `ccc_by_group`."""
    return Table.of(
        {"roi": each.roi, "volume": each.volume, **row, "people": each.people}
        for each in results
        for row in ccc_by_group(each.features, each.concordance.ccc)
    )
