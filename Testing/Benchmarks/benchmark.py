"""Measure the denoisers beside their peers, and print Markdown tables.

pip install --group benchmark -e ".[all]"
python Testing/Benchmarks/benchmark.py --data DIR [SECTION ...]
"""

import argparse
from importlib import import_module

from cases import DATA_HELP, HEADLINES, TEST_HEADS, VALIDATION_HEADS, use_data_folder
from contenders import INPUT, PEERS, ours

from VesselWallDenoiseLib.inference.cards import CARD_FILE, shipped_cards, shipped_names

# A section's module, its function, and whether it takes contenders or only our models.
SECTIONS = {
    "repeats": ("repeats", "run", True),
    "false-spots": ("false_spots", "run", True),
    "findings": ("findings", "run", True),
    "side-effects": ("side_effects", "run", True),
    "spectra": ("spectra", "run", True),
    "quality": ("quality", "run", True),
    "breadth": ("quality", "run_breadth", True),
    "fidelity": ("fidelity", "run", True),
    "real": ("real_scans", "run", False),
    "check": ("checks", "run", False),
    "chance": ("checks", "run_rates", False),
    "radiomics": ("texture", "run", False),
    "texture-safety": ("texture", "run_safety", False),
    "fine-tuning": ("fine_tuning", "run", False),
    "cohorts": ("cohorts", "run", False),
    "artery": ("artery", "run", False),
    "artery-clicks": ("artery", "run_clicks", False),
    "artery-speed": ("artery", "run_speed", False),
    "speed": ("speed", "run", False),
    "features": ("features", "run", False),
    "study": ("features", "run_study", False),
    "study-findings": ("study", "run", False),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; all by default"
    )
    parser.add_argument("--model", action="append", help="a name or a folder; the shipped ones by default")
    parser.add_argument(
        "--validation", action="store_true", help="use the validation head, to choose between designs"
    )
    parser.add_argument("--data", metavar="DIR", type=use_data_folder, help=DATA_HELP)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--write-cards", action="store_true", help="put the figures in the shipped cards")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    models = options.model or shipped_names()
    contenders = [INPUT, *([] if options.no_peers else PEERS), *map(ours, models)]
    for section in options.sections or SECTIONS:
        module, function, takes_contenders = SECTIONS[section]
        run = getattr(import_module(module), function)
        run(
            contenders if takes_contenders else models, VALIDATION_HEADS if options.validation else TEST_HEADS
        )
    if options.write_cards and not options.validation:
        for card in shipped_cards():
            card.figures.update(HEADLINES.get(card.name, {}))
            (card.folder / CARD_FILE).write_text(card.to_json())


if __name__ == "__main__":
    main()
