import sys

from support.paths import ROOT

sys.path.append(str(ROOT / "bench"))
