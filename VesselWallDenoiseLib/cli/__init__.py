"""The `vwdenoise` command. Each command imports the library inside its function, to keep --help quick."""

import io
import sys
import warnings

import typer

from ..errors import OUT_OF_MEMORY, VesselWallDenoiseError, is_out_of_memory
from .batch import batch
from .check import check
from .demo import demo
from .denoise import denoise
from .measure import measure
from .models import models
from .radiomics import radiomics
from .simulate import simulate
from .study import study
from .train import train

# Tracebacks with local variables could print patient data.
app = typer.Typer(
    help="Denoise vessel-wall MRI, and measure the result. For research; not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(denoise)
app.command()(batch)
app.command()(check)
app.command()(measure)
app.command()(radiomics)
app.command()(simulate)
app.command()(train)
app.command()(study)
app.command()(models)


def main() -> None:
    """Run the command. An expected failure ends in one line and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may lie outside the code page of redirected output
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", module="pydicom")  # they quote headers, and so patient data
    try:
        app()
    except Exception as error:
        if is_out_of_memory(error):
            sys.exit(f"Error: {OUT_OF_MEMORY}")
        if isinstance(error, VesselWallDenoiseError):
            sys.exit(f"Error: {error}")
        raise
