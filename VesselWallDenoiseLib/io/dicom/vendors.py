"""What scanners say in private tags. A tag is found through its creator, since a PACS may move its block."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydicom.dataset import Dataset
from pydicom.sequence import Sequence

# Each tag's usual place, and how its creator's name starts.
PHILIPS_ACCELERATION = (0x20051110, "PHILIPS MR IMAGING DD")
SIEMENS_IMAGE_TYPE = (0x00211175, "SIEMENS MR SDI")
SIEMENS_FRAME_SEQUENCE = (0x002111FE, "SIEMENS MR SDI")
GE_RECON_LEVEL = (0x004310CA, "GEMS_PARM_01")
GE_IMAGE_TYPE = (0x0043102F, "GEMS_PARM_01")
_GE_COMPONENTS = {0: "MAGNITUDE", 1: "PHASE", 2: "REAL", 3: "IMAGINARY"}


def scanner_denoising(header: Dataset, groups: Iterable[Dataset], image_type: str) -> str | None:
    """The deep-learning reconstruction that the header, or a frame's functional groups, name."""
    if "SENSE_AI" in _text(header, PHILIPS_ACCELERATION):
        return "Philips Compressed SENSE AI"
    types = [_text(header, SIEMENS_IMAGE_TYPE), *(_text(group, SIEMENS_FRAME_SEQUENCE) for group in groups)]
    if "SIEMENS" in str(header.get("Manufacturer")).upper():
        types.append(image_type)
    if re.search(r"\bDR[BGS]\b", " ".join(types), re.ASCII):
        return "Siemens Deep Resolve"
    if _is_ge(header) and re.search("[1-9]", _text(header, GE_RECON_LEVEL)):
        return "GE AIR Recon DL"
    return None


def ge_component(header: Dataset) -> list[str]:
    """GE's form of ComplexImageComponent. Only this parts the magnitude and the other images of a series."""
    codes = _values(header, GE_IMAGE_TYPE) if _is_ge(header) else ()
    numbers = (int.from_bytes(code[:2], "little") if isinstance(code, bytes) else code for code in codes)
    return [
        _GE_COMPONENTS[number] for number in numbers if isinstance(number, int) and number in _GE_COMPONENTS
    ]


def _is_ge(header: Dataset) -> bool:
    creators = (str(element.value) for element in header[0x00430010:0x00430100])
    return str(header.get("Manufacturer")).upper().startswith("GE") or any("GEMS_" in c for c in creators)


def _values(dataset: Dataset, private: tuple[int, str]) -> Iterator[Any]:
    """If an anonymiser removed the creator, the tag is looked for in its usual place."""
    usual, creator = private
    group = usual & 0xFFFF0000
    blocks = [e.tag & 0xFF for e in dataset[group + 0x10 : group + 0x100] if creator in str(e.value).upper()]
    tags = [group + (block << 8) + (usual & 0xFF) for block in blocks]
    if not tags and group + (usual >> 8 & 0xFF) not in dataset:
        tags = [usual]
    return (dataset[tag].value for tag in tags if tag in dataset)


def _text(dataset: Dataset, private: tuple[int, str]) -> str:
    def text_of(value: Any) -> str:
        if isinstance(value, Sequence):
            return " ".join(_text(item, SIEMENS_IMAGE_TYPE) for item in value)
        # With implicit VR a private value, even a sequence, arrives as bytes.
        return value.decode("latin-1").strip(" \0") if isinstance(value, bytes) else str(value or "")

    return " ".join(map(text_of, _values(dataset, private)))
