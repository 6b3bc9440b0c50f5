"""Importing this makes the modules in testbed/ importable: the stand-in editor and the scripted model."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "testbed"))
