"""Trains a small model in two processes on Gloo, with a slow data loader on rank 1.

python slow_loader.py OUTPUT writes one trace for each rank into the folder OUTPUT.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.multiprocessing.spawn import spawn
from torch.nn.parallel import DistributedDataParallel
from torch.profiler import profile, schedule
from torch.utils.data import DataLoader, Dataset

RANKS = 2
BATCH = 64
WIDTH = 512
WARM_UP_STEPS = 3


class Samples(Dataset):  # type: ignore[misc]
    """Random samples. The first of each batch takes `delay` seconds to read."""

    def __init__(self, batches: int, delay: float) -> None:
        self.rows = torch.randn(batches * BATCH, WIDTH)
        self.delay = delay

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> torch.Tensor:
        if index % BATCH == 0:
            time.sleep(self.delay)
        return self.rows[index]


def train(rank: int, store: str, options: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=RANKS)
    layers = [torch.nn.Linear(WIDTH, WIDTH) for _ in range(4)]
    model = DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    delay_ms = options.slow_ms if rank == 1 else options.normal_ms
    samples = Samples(WARM_UP_STEPS + options.steps, delay_ms / 1000)
    batches = iter(DataLoader(samples, batch_size=BATCH))
    trace = str(options.output / f"rank{rank}.json.gz")
    with profile(
        schedule=schedule(wait=0, warmup=WARM_UP_STEPS, active=options.steps, repeat=1),
        on_trace_ready=lambda profiler: profiler.export_chrome_trace(trace),
        with_stack=options.with_stack,
    ) as profiler:
        for _ in range(WARM_UP_STEPS + options.steps):
            batch = next(batches)
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
            profiler.step()
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--slow-ms", type=float, default=60, help="a batch on rank 1")
    parser.add_argument("--normal-ms", type=float, default=5, help="a batch on rank 0")
    parser.add_argument("--with-stack", action="store_true", help="trace Python too")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    # Both ranks are on this machine, so Gloo need only listen on the loopback interface.
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as folder:
        spawn(train, (f"{folder}/store", options), nprocs=RANKS)


if __name__ == "__main__":
    main()
