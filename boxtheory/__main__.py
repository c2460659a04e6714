"""Run the command line as `python -m boxtheory`."""

from boxtheory.cli import main

main()
