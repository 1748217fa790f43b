"""Times the lab's kernels and their peers in one run, and prints the recording as JSON.

It needs a GPU, nvcc with cuBLAS, and PyTorch. From the repository's root:

    cargo build --release
    python3 benches/peers/record.py target/release/lab > snapshots/bench/recording.json
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peers

HERE = Path(__file__).parent

# How the driver loads kernels, and which launches cold_start.cu makes.
COLD_STARTS = [
    ("LAZY", "12" * 10),
    ("LAZY", "21"),
    ("LAZY", "11"),
    ("EAGER", "12"),
    ("EAGER", "012"),
]
PROCESSES = 9


def output(*command: str | Path, **env: str) -> str:
    return subprocess.check_output(command, env=os.environ | env, text=True)


def bench(lab: Path, *args: str) -> object:
    print("lab bench", *args, file=sys.stderr)
    return json.loads(output(lab, "bench", *args, "--json"))


def cold_start(program: Path, loading: str, order: str) -> dict[str, object]:
    """The median time of each launch, over several new processes."""
    runs = [output(program, order, CUDA_MODULE_LOADING=loading).split() for _ in range(PROCESSES)]
    medians = [statistics.median(map(float, launch)) for launch in zip(*runs, strict=True)]
    ratios = [round(float(run[0]) / float(run[1]), 2) for run in runs]
    return {"loading": loading, "order": order, "median_us": medians, "ratios": sorted(ratios)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("lab", type=Path, help="the lab binary")
    lab = parser.parse_args().lab.resolve()

    lengths = ",".join(map(str, peers.LENGTHS))
    with tempfile.TemporaryDirectory() as folder:
        library, program = Path(folder, "library.so"), Path(folder, "cold_start")
        nvcc = ["nvcc", "-O3", "-std=c++17", "-arch=native"]
        shared = [*nvcc, "-shared", "-Xcompiler=-fPIC"]
        # The card's clock times a graph, so compiling meanwhile does not disturb it.
        with ThreadPoolExecutor() as pool:
            builds = [
                pool.submit(output, *shared, HERE / "library.cu", "-lcublas", "-o", library),
                pool.submit(output, *nvcc, HERE / "cold_start.cu", "-o", program),
            ]
            recording = {
                "labs": bench(lab, "--n", lengths),
                "likelihood": bench(lab, "likelihood", "--n", str(peers.POINTS)),
                "steps": bench(lab, "--steps", "--n", lengths),
            }
            for build in builds:
                build.result()
        recording["cold_starts"] = [cold_start(program, *case) for case in COLD_STARTS]
        recording["peers"] = peers.measure(library)
    print(json.dumps(recording, indent=1))


if __name__ == "__main__":
    main()
