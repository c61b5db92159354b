"""`./dev bench [NAME...]`: the rows of docs/performance.md. Every figure has its peer in the same run."""

import sys
import tempfile
from pathlib import Path

from tests.bench.checking import cluster, devices, environments, inspect, network, scale, topology, vendors
from tests.bench.jobs import reports, small, start, surveying, writing
from tests.bench.peers import peers, verdicts
from tests.bench.workshop import logs, rates

CHECKING = environments, peers, network, scale, vendors, cluster, inspect, topology, small
print("| What | gpuready | Peer | Ratio | Target |\n|---|---|---|---|---|")
for benchmark in *CHECKING, start, devices, writing, surveying, reports, rates, logs, verdicts:
    if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
        with tempfile.TemporaryDirectory() as name:
            benchmark(Path(name))
