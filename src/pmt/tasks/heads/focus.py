"""How much each channel counts, as far as the labels can tell. Many sensors have no bearing on a given question."""

import numpy as np
import torch

from pmt.tasks.heads.emphasis import evidence

_ROWS, _STEPS, _DOUBT = 200, 12, 0.2


@torch.inference_mode(False)
@torch.enable_grad()
def focus(
    anchors: np.ndarray, targets: np.ndarray, groups: np.ndarray, reads: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A factor for each column. `reads` (columns, channels) holds the share of each channel in a column.

    A column's weight is the geometric mean of its channels', and those maximise the labels' marginal likelihood under
    a normal prior. Rows of one group and label count once, or a channel that merely tells groups apart would win.
    """
    order = rng.permutation(len(anchors))
    rows = order[np.sort(np.unique(np.column_stack([groups, targets])[order], axis=0, return_index=True)[1])][:_ROWS]
    x, y, shares = (torch.from_numpy(part) for part in (anchors[rows], targets[rows] - targets[rows].mean(0), reads))
    if len(rows) < 3 or not y.any() or not (variances := x.var(0)).any():
        return np.ones(len(reads), np.float32)
    logs, outputs = torch.zeros(reads.shape[1], requires_grad=True), int(torch.linalg.matrix_rank(y))

    def factors() -> torch.Tensor:
        weights = (shares @ logs).exp()
        return (weights * variances.sum() / (weights @ variances)).sqrt()

    optimizer = torch.optim.Adam([logs], betas=(0.6, 0.9))
    for step in range(_STEPS):
        gram = (weighted := x * factors()) @ weighted.T
        apart = (gram.diagonal() + gram.diagonal()[:, None] - 2 * gram).double().clamp(min=0) / x.shape[1]
        optimizer.zero_grad()
        (_DOUBT * (logs - logs.mean()).square().sum() - outputs * evidence(apart, y)).backward()
        optimizer.param_groups[0]["lr"] = 1 - step / _STEPS
        optimizer.step()
    return factors().detach().numpy()
