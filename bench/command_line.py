"""The parts of the command line that measure.py, engine.py and chaos.py share."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from sandbox import ROOT

RELEASE_BINARY = ROOT / "target/release/do-something"

Measurement = Callable[[Path], None]
"""A function that is given the binary to measure, and prints its figures."""


def parser_with_binary(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--binary",
        type=_executable,
        default=RELEASE_BINARY,
        help="the do-something binary to measure (default: the release build)",
    )
    return parser


def run_measurements(description: str | None, measurements: dict[str, Measurement]) -> None:
    """Run the measurements that the command line names, or all if it names none."""
    choices = ", ".join(measurements)
    parser = parser_with_binary(description)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {choices} (default: all)")
    options = parser.parse_args()
    for name in options.names:
        if name not in measurements:
            parser.error(f"unknown measurement {name}; choose from {choices}")
    for name in options.names or measurements:
        measurements[name](options.binary)


def _executable(text: str) -> Path:
    path = Path(text).resolve()
    if not path.is_file() or not os.access(path, os.X_OK):
        raise argparse.ArgumentTypeError(f"cannot run {text}")
    return path
