#!/usr/bin/env python3
"""Says which tests ctest's last run has skipped, and why. In CI, a skipped test is a failure."""

import os
import re
import sys
from collections import Counter
from pathlib import Path

PYTEST = r"^SKIPPED \[(\d+)\] \S+: (.*)"
GOOGLETEST = r"^\S+: Skipped\n(.*)"


def main() -> int:
    log = Path(sys.argv[1]).read_text(errors="replace")
    tests: Counter[str] = Counter()
    suites: dict[str, set[str]] = {}
    for suite, output in re.findall(
        r"^\d+/\d+ Test: (\S+)$(.*?)^<end of output>", log, re.M | re.S
    ):
        found = re.findall(PYTEST, output, re.M)
        for count, reason in found + [(1, each) for each in re.findall(GOOGLETEST, output, re.M)]:
            tests[reason] += int(count)
            suites.setdefault(reason, set()).add(suite)
    if not tests:
        print("No test was skipped.")
        return 0

    print(f"\nSkipped tests: {tests.total()}. This run says nothing of what they check.")
    for reason, count in tests.most_common():
        print(f"\n{count} in {', '.join(sorted(suites[reason]))}:\n  {reason}")
    return int(os.environ.get("CI") == "true")


if __name__ == "__main__":
    sys.exit(main())
