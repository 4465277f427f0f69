"""Agreement with PyTorch on seeded random programs: `python benchmarks/agreement.py [COUNT]`.

The test suite runs the first few hundred. The exit status is 1 if a disagreement is not settled.
"""

import sys
from collections import Counter
from pathlib import Path

from harness import row

sys.path.append(str(Path(__file__).parents[1]))
from tests.peers.programs import AGREE, UNSETTLED, compare

if __name__ == "__main__":
    outcomes = compare(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
    for outcome, count in Counter(outcomes.values()).most_common():
        seeds = [seed for seed in outcomes if outcomes[seed] == outcome]
        row(outcome, f"{count:,}", "" if outcome == AGREE else f"seeds {str(seeds[:8])[1:-1]}")
    sys.exit(UNSETTLED in outcomes.values())
