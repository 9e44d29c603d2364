"""Follow an artery from clicks in its lumen, and measure its stenosis, plaque and enhancement.

`report.report_page` draws a result. It needs matplotlib and Jinja2, so nothing here imports it.
"""

from ..wall.contours import Contours
from .edits import ArteryEdits
from .enhancement import register_post, subtraction
from .figures import artery_steps, measure_artery, trace_artery
from .follow import centre_line
from .line import CentreLine
from .results import ArteryResult, ArterySection, ArterySummary, section_table, summary_table
from .straighten import straightened

__all__ = [
    "ArteryEdits",
    "ArteryResult",
    "ArterySection",
    "ArterySummary",
    "CentreLine",
    "Contours",
    "artery_steps",
    "centre_line",
    "measure_artery",
    "register_post",
    "section_table",
    "straightened",
    "subtraction",
    "summary_table",
    "trace_artery",
]
