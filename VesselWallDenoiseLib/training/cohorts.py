"""Read the folders of a run, and notice long scans that are as noisy as fast ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..inference.cards import DEFAULT_MODEL, ModelCard, read_card
from ..inference.denoiser import Denoiser
from .method import TrainingJob, TrainingMethod
from .scans import TrainingCohort
from .settings import TrainingSettings
from .split import Split

_AS_NOISY = 0.8
"""Times the noise of the fast scans."""
_FAST_SCAN_NOISE = 0.09
"""Of the tissue's level. With no fast scans to compare with, long scans are expected to have less."""


def load_job(
    kind: type[TrainingMethod],
    settings: TrainingSettings,
    start: ModelCard | None,
    folders: Sequence[Mapping[str, Path]],
    split: Split,
    *,
    has_long_scans: bool,
) -> tuple[TrainingJob, list[str]]:
    """The job, and sentences about its scans. `folders` holds the long scans, the fast ones, or both."""
    # A model that was already tuned to a site's noise may know it better than the default model does.
    is_tuned = start and start.method == "self-supervised" and start.training.get("site_noise")
    cleaner = start.folder if start and is_tuned else read_card(DEFAULT_MODEL).folder
    meter, most_bytes = Denoiser(cleaner, "cpu"), settings.memory_gb * 1e9 / len(folders)
    reference, *others = (
        TrainingCohort.load(paths, split, kind.grid, most_bytes, model, meter)
        for paths, model in zip(
            folders, (cleaner if kind.needs_denoised_references else None, None), strict=False
        )
    )
    fast = others[0] if others else None
    notes = [_people(split)]
    caution = _noisy_reference(reference, fast) if has_long_scans else None
    if kind.learns_without_long_scans and (caution or not has_long_scans):
        reference.drop_noise()
        fast = fast or reference
        notes += [f"{caution} It is treated as fast scans, and is not taken for the truth."] * bool(caution)
    elif caution:
        notes.append(f"{caution} A model that learns from it will leave noise in. Give long scans.")
    if fast:
        notes.append(f"The noise of the fast scans is {fast.noise_sd:.0%} of the tissue level.")
    return TrainingJob(settings, reference, fast, start), notes


def _people(split: Split) -> str:
    return (
        f"People: {len(split.training)} for training, {len(split.validation)} for validation, "
        f"and {len(split.test)} left unread for a study."
    )


def _noisy_reference(reference: TrainingCohort, fast: TrainingCohort | None) -> str | None:
    if reference.noise_sd < (_AS_NOISY * fast.noise_sd if fast else _FAST_SCAN_NOISE):
        return None
    return (
        f"The reference is as noisy as {'the fast scans' if fast else 'fast scans are'}: its noise is "
        f"{reference.noise_sd:.0%} of the tissue level."
    )
