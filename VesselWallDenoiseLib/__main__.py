"""`python -m VesselWallDenoiseLib` is the `vwdenoise` command."""

from .cli import main

if __name__ == "__main__":
    main()
