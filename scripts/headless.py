"""Runs a command in Blender without installing anything:

blender file.blend --background --python scripts/headless.py -- export -o reference.json
"""

import sys
import traceback
from pathlib import Path


def run() -> int:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    try:
        from animatica.cli import main

        return main(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])
    except Exception:  # Blender would print it too, but then exit with 0
        traceback.print_exc()
        return 1


if __name__ == "__main__":
    sys.exit(run())
