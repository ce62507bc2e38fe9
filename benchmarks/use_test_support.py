"""Importing this module makes the helpers in tests/support importable: `harness`, `panels` and the others.

Python looks for modules in a script's folder, so changes/ holds a symbolic link to this file.
"""

import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
