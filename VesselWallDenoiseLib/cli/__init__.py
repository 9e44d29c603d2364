"""The `vwdenoise` command. Each command imports the library inside its function, to keep --help quick."""

import sys

import typer

from ..errors import VesselWallDenoiseError

# Tracebacks with local variables could print patient data.
app = typer.Typer(
    help="Denoise vessel-wall MRI, and measure the result. For research; not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except VesselWallDenoiseError as error:
        sys.exit(f"Error: {error}")
