import sys
from pathlib import Path

# For digests.py and its neighbours, which pytest's importlib mode would not find.
sys.path.insert(0, str(Path(__file__).parent))
