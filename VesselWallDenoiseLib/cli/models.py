"""`vwdenoise models`"""

from ..inference.cards import DEFAULT_MODEL, shipped_cards
from ..provenance import SOFTWARE


def models() -> None:
    """List the shipped models."""
    for card in shipped_cards():
        print(f"{card.name}{' (default)' * (card.name == DEFAULT_MODEL)}")
        print(f"  {card.summary}")
        print(f"  Trained on: {card.training.get('data', 'not recorded')}")
        for name, value in card.figures.items():
            print(f"  {name}: {value}")
        print(f"  SHA-256: {card.checksum}")
        print(f"  Folder: {card.folder}\n")
    print(SOFTWARE)
