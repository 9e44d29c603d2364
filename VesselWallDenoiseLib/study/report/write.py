"""Write the report as one HTML file, with its tables as CSV and its figures as PNG and PDF."""

import base64
import warnings
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure

from ...io import atomic_write
from ...measure import concordance_across_people
from ...measure.radiomics.people import SQUARES, cautions_across_people
from .. import methods
from .. import plan as arms
from ..measures import fidelity, outcomes, parenchyma
from ..person_results import PersonResults
from ..plan import StudyPlan
from ..results import StudyResults
from ..statistics import fewest_for_rank_tests
from . import paper, plots
from .examples import ExampleImages
from .networks import describe_model
from .pictures import Pictures
from .tables import feature_values, make_tables, summarise_acquisitions

REPORT_FILE = "report.html"
_FIGURES_FOLDER = "figures"
_STYLE = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "text.parse_math": False,  # a model's name stays text
}


def write_report(
    out: Path,
    results: StudyResults,
    plan: StudyPlan,
    example: PersonResults,
    examples: ExampleImages,
    *,
    is_simulated: bool,
) -> None:
    """Replace the report, tables and figures in `out`. The pictures show the person `example`."""
    values, made_with = feature_values(results), plan.made_with
    across_people = concordance_across_people(values)
    tables = make_tables(results, values, across_people)
    for name, table in tables.items():
        _replace(out / f"{name}.csv", table.made_with(made_with, "method").csv() if table.records else None)
    images = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, figure in _figures(results, Pictures(list(example.codes), examples)):
            files = [out / _FIGURES_FOLDER / f"{name}.{kind}" for kind in ("png", "pdf")]
            if figure is None:
                for file in files:
                    _replace(file, None)
                continue
            for file in files:
                with atomic_write(file, overwrite=True) as draft:
                    figure.savefig(draft)
                figure.set_layout_engine("none")  # laying it out again takes as long as drawing it
            images[name] = base64.b64encode(files[0].read_bytes()).decode()
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    levels = [each.facts["tissue_level"] for each in results.people]
    page = pages.get_template("report.html").render(
        results=results,
        plan=plan,
        tables={name: table.records for name, table in tables.items()},
        images=images,
        example=example,
        arteries=int(examples["arteries"]),
        acquisitions=summarise_acquisitions(tables["acquisitions"].records),
        cautions_across_people=cautions_across_people(across_people, plan.radiomics_settings, levels),
        has_masks=any(row.roi != SQUARES for rows in values.values() for row in rows),
        fewest_for_rank_tests=fewest_for_rank_tests,
        describe_model=describe_model,
        is_simulated=is_simulated,
        today=date.today().isoformat(),
        outcomes=outcomes,
        paper=paper,
        lesion_contrast=fidelity.CONTRAST,
        arms=arms,
        blur_voxels=methods.BLUR_VOXELS,
        parenchyma=parenchyma,
    )
    _replace(out / REPORT_FILE, page.encode(errors="replace"))


def _figures(results: StudyResults, pictures: Pictures) -> Iterator[tuple[str, Figure | None]]:
    noise_beside_snr = [each for pair in zip(outcomes.NOISES, outcomes.SNRS, strict=True) for each in pair]
    yield "agreement", plots.agreement_plots(results, outcomes.AGREEMENT)
    yield "slices", pictures.slices()
    yield "noise-and-snr", plots.outcome_plots(results, [*noise_beside_snr, outcomes.BRISQUE])
    yield "noise-maps", pictures.noise_maps()
    yield "ccc", plots.outcome_plots(results, [*outcomes.MEAN_CCC.values(), outcomes.REPRODUCIBLE])
    yield "ccc-heat-map", plots.ccc_heat_map(results)
    yield "ccc-distribution", plots.ccc_distribution(results)
    yield "wall", plots.outcome_plots(results, outcomes.WALL)
    yield "thickness-agreement", plots.bland_altman(results, outcomes.THICKNESS)
    yield "plaque-agreement", plots.bland_altman(results, outcomes.PLAQUE)
    yield "stenosis-agreement", plots.bland_altman(results, outcomes.STENOSIS)
    yield "edge-agreement", plots.bland_altman(results, outcomes.EDGE)
    yield "fidelity", plots.outcome_plots(results, [outcomes.LESIONS, *outcomes.REMOVED])
    yield "removed-noise", pictures.removed_noise()
    yield "scores", plots.score_plots(results)


def _replace(file: Path, content: bytes | None) -> None:
    """With no content, what an earlier run left goes, so that no file contradicts the report."""
    if content is None:
        file.unlink(missing_ok=True)
        return
    with atomic_write(file, overwrite=True) as draft:
        draft.write_bytes(content)
