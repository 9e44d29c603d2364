"""Check one scan on disk, and write its page."""

from collections.abc import Callable
from pathlib import Path

from ..check.report import report_page
from ..check.scan import ScanCheck, check_scan
from ..errors import OutputError
from ..io import atomic_write, check_output, read_volume, scan_files


def check_file(
    scan: Path,
    *,
    model: str,
    report: Path | None = None,
    series: str | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Callable[[float], None] | None = None,
) -> ScanCheck:
    """Read a scan, check it, and write `report` if one is asked for. That name is checked before the work.

    Example:
        check_file(Path("scan.nii.gz"), model="self-supervised", report=Path("check.html"))
    """
    if report:
        if report.suffix.lower() not in (".html", ".htm"):
            raise OutputError(f"The report {report} is a web page. End its name in .html.")
        check_output(
            report, overwrite=overwrite, inputs=[scan, *(scan_files(scan) if scan.is_file() else ())]
        )
    check = check_scan(read_volume(scan, series=series), model=model, device=device, progress=progress)
    if report:
        with atomic_write(report, overwrite=overwrite) as draft:
            draft.write_text(report_page(check), encoding="utf-8")
    return check
