"""The `vwdenoise` command. Each command imports the library inside its function, to keep --help quick."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from ..errors import OUT_OF_MEMORY, VesselWallDenoiseError, is_out_of_memory
from ..provenance import SOFTWARE
from .artery import artery
from .batch import batch
from .check import check
from .demo import demo
from .denoise import denoise
from .measure import measure
from .memory_limit import fit_to_memory_limit
from .methods import methods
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
app.command()(artery)
app.command()(radiomics)
app.command()(simulate)
app.command()(train)
app.command()(study)
app.command()(models)
app.command()(methods)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(SOFTWARE)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """The options that come before any command."""
    fit_to_memory_limit()


def main() -> None:
    """Run the command. An expected failure ends in one line and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may lie outside the code page of redirected output
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", module="pydicom")  # they quote headers, and so patient data
    # Imports make many objects that all stay. Searching them for garbage, and again at exit, is wasted time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        # On Windows, Typer would replace the pattern of `batch --include` with the files that match it here.
        app(windows_expand_args=sys.argv[1:2] != ["batch"])
    except Exception as error:
        if is_out_of_memory(error):
            sys.exit(f"Error: {OUT_OF_MEMORY}")
        if isinstance(error, VesselWallDenoiseError):
            sys.exit(f"Error: {error}")
        raise
