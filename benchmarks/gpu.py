"""Every GPU row of docs/speed.md, on generated data.

python -m benchmarks.gpu
"""

import subprocess
import sys

import torch

from benchmarks import scaling, scan
from benchmarks.timing import seconds

PUBLISHED_MS = [513, 573, 662, 213, 208, 428, 330]  # the authors' release on a GH200, in the order of GEOMETRIES
_PRETRAIN = "import numpy, pmt; pmt.PMTEncoder(verbose=False).fit(numpy.random.default_rng(0).normal(size=(3601, 500)))"


def main():
    if not torch.cuda.is_available():
        sys.exit("PyTorch sees no GPU.")
    spent = seconds(lambda: subprocess.run([sys.executable, "-c", _PRETRAIN], check=True))
    print(f"{torch.cuda.get_device_name()}\nDefault pretraining at FordA's size, start-up included: {spent:.1f} s\n")
    steps = scan.table(256, False, "cuda")
    published = torch.tensor(PUBLISHED_MS).log().mean().exp().item()
    steps["times the published speed"] = [*PUBLISHED_MS, published] / steps["ms"]
    print(steps.round(2).to_string(), end="\n\n", flush=True)
    scaling.attention("cuda", series=32, lengths=scaling.LENGTHS[::2])


if __name__ == "__main__":
    main()
