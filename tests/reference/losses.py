"""The literal losses. Every anchor gathers its own negatives, and skips those of its own series."""

import math

import torch
import torch.nn.functional as F

H, R = 4, 2


def unit(x):
    return F.normalize(x, dim=-1)


def negative_logits(anchors, series, keys, negatives, temperature):
    """Anchors [A, D] of the series [A], against keys [2B, L, D]."""
    index = negatives.expand(len(anchors), -1)
    gathered = keys.flatten(0, 1).index_select(0, index.flatten()).unflatten(0, index.shape)
    logits = (gathered @ anchors[:, :, None])[..., 0] / temperature
    own = index // keys.shape[1] % (len(keys) // 2) == series[:, None]
    return logits.masked_fill(own, -math.inf)


def info_nce(positive, *others):
    return torch.cat([positive[:, None], *others], 1).logsumexp(1) - positive


def icl(summaries, temperature):
    z, batch = unit(summaries), len(summaries) // 2
    losses = []
    for row in range(2 * batch):
        logits = z @ z[row] / temperature
        others = [i for i in range(2 * batch) if i % batch != row % batch]
        losses.append(info_nce(logits[(row + batch) % (2 * batch)][None], logits[others][None]))
    return torch.cat(losses).mean()


def pcl(memory, pairing, negatives, temperature):
    z, batch = unit(memory), len(memory) // 2
    row, window = pairing.paired.nonzero().T
    partners = z.detach()[(row + batch) % (2 * batch), pairing.partner[row, window]]
    losses = []
    for slot in range(z.shape[2]):
        anchors = z[row, window, slot]
        logits = negative_logits(anchors, row % batch, z.detach().flatten(1, 2), negatives, temperature)
        losses.append(info_nce((anchors * partners[:, slot]).sum(-1) / temperature, logits))
    return torch.cat(losses).mean()


def bucket_losses(anchors, partners, paired, places, sigma, temperature, negatives_of):
    """Anchors and partners are [2B, L, D], at `places` in tokens. Returns the loss of each paired anchor."""
    row, p = paired.nonzero().T
    similarity = (partners[row] @ anchors[row, p, :, None])[..., 0] / temperature
    q = torch.exp(-((places[p, None] - places).to(anchors) ** 2) / (2 * sigma**2)) * paired[row]
    positive = similarity[torch.arange(len(p)), p]
    bucket = (q * similarity).sum(1) - positive
    return info_nce(positive, bucket[:, None], negatives_of(row, p))


def hgcl(tokens, pairing, negatives, temperatures):
    z, (rows, count) = unit(tokens), tokens.shape[:2]
    series = torch.arange(rows) % (rows // 2)
    partners = z[torch.arange(rows).roll(rows // 2)[:, None], pairing.partner]
    logits = negative_logits(z.flatten(0, 1), series.repeat_interleave(count), z, negatives[0], temperatures[0])
    logits = logits.unflatten(0, (rows, count))

    token_losses, means, active = [], [], []
    for start in range(0, max(count - H, 0) + R, R):
        span = slice(start, start + H)
        # A series has this window if it holds a token that the window before does not.
        active.append(pairing.paired[:, start + (H - R if start else 0) : start + H].any(1))
        paired, valid = pairing.paired[:, span], pairing.valid[:, span]
        arguments = (paired & active[-1][:, None], torch.arange(count)[span], H / 5, temperatures[0])
        token_losses.append(
            bucket_losses(z[:, span], partners[:, span], *arguments, lambda r, p, s=start: logits[r, s + p])
        )
        parts = ((z, paired), (partners, paired), (z, valid))
        means.append(torch.stack([unit((x[:, span] * mask[..., None]).sum(1)) for x, mask in parts]))

    anchors, partners, keys = torch.stack(means, 2)
    window_losses = bucket_losses(
        anchors, partners, torch.stack(active, 1), R * torch.arange(len(means)), (H - R) / 2.5, temperatures[1],
        lambda r, p: negative_logits(anchors[r, p], series[r], keys, negatives[1], temperatures[1]),
    )  # fmt: skip
    return torch.cat(token_losses).mean(), window_losses.mean()
