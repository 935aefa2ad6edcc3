"""The literal network: one whole transformer layer a window, over carry, slots and tokens."""

import math

import torch
import torch.nn.functional as F


def norm(x):
    return F.rms_norm(x, x.shape[-1:], eps=1e-6)


def mlp(module, x):
    return x + F.dropout(module.down(F.gelu(module.up(norm(x)))), module.dropout, module.training)


def gate(module, kept, other):
    if module is None:
        return kept
    share = torch.sigmoid(kept @ module.weight + module.bias)
    return share * kept + (1 - share) * other


def heads(layer, rows):
    return layer.qkv(norm(rows)).unflatten(-1, (3, layer.geometry.heads, -1)).permute(2, 0, 3, 1, 4)


def finish(layer, rows, attended):
    update = F.dropout(layer.out(attended.transpose(1, 2).flatten(2)), layer.geometry.dropout, layer.training)
    return mlp(layer.mlp, rows + update)


def rotate(x):
    half = x.shape[-1] // 2
    angle = torch.outer(torch.arange(x.shape[-2]), 100.0 ** (-torch.arange(half) / half))
    cos, sin = angle.cos().to(x), angle.sin().to(x)
    a, b = x[..., :half], x[..., half:]
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def window_layer(layer, carry, slots, tokens, valid):
    """Returns the window's memory and tokens."""
    m, w = carry.shape[1], tokens.shape[1]
    rows = torch.cat([carry, slots, tokens], 1)
    q, k, v = heads(layer, rows)
    mask = rows.new_zeros(len(rows), q.shape[1], 2 * m + w, 2 * m + w)
    mask[:, :, m : 2 * m, 2 * m :] += layer.write_place
    mask[:, :, 2 * m :, :m] += layer.read_place
    allowed = torch.ones_like(mask, dtype=torch.bool)
    allowed[:, :, 2 * m :, m : 2 * m] = False
    allowed[:, :, 2 * m :, 2 * m :] = allowed[:, :, 2 * m :, 2 * m :].tril()
    allowed[:, :, :, 2 * m :] &= valid[:, None, None]
    mask = mask.masked_fill(~allowed, -math.inf)

    memory_rows = F.scaled_dot_product_attention(q[:, :, : 2 * m], k, v, mask[:, :, : 2 * m])
    # Rotary positions enter only the scores between two tokens; the rest of a token's scores go in as a bias.
    rotated = F.pad(rotate(k[:, :, 2 * m :]), (0, 0, 2 * m, 0))
    to_memory = F.pad(q[:, :, 2 * m :] @ k[:, :, : 2 * m].mT / math.sqrt(q.shape[-1]), (0, w))
    token_rows = F.scaled_dot_product_attention(rotate(q[:, :, 2 * m :]), rotated, v, mask[:, :, 2 * m :] + to_memory)
    out = finish(layer, rows, torch.cat([memory_rows, token_rows], 2))
    memory = norm(out[:, m : 2 * m])
    if layer.carry_gate is not None:
        share = torch.sigmoid(layer.carry_gate(torch.cat([carry.mean(1), memory.mean(1)], -1)))[:, None]
        memory = share * memory + (1 - share) * carry
    return memory, out[:, 2 * m :]


def aggregate(module, windows, window_counts, count):
    """Attend, at each position, over the copies that the series' own windows made of it."""
    g = module.geometry
    positions = torch.arange(count)[:, None]
    window = positions // g.stride - torch.arange(g.copies)  # [K, R]
    place = positions - window * g.stride
    present = (window >= 0) & (place < g.window) & (window < window_counts[:, None, None])  # [B, K, R]
    index = window.clamp(0, windows.shape[1] - 1) * g.window + place.clamp(max=g.window - 1)
    copies = windows.flatten(1, 2).index_select(1, index.flatten()).unflatten(1, index.shape)
    number = present.sum(-1, keepdim=True).clamp(min=1).to(copies)
    mean = (copies * present[..., None]).sum(2) / number
    if g.without == "aggregator":
        return mean
    query = module.query(mean).unflatten(-1, (g.heads, 1, -1))
    keys, values = module.key_value(copies).unflatten(-1, (2, g.heads, -1)).permute(3, 0, 1, 4, 2, 5)
    mask = torch.where(present[:, :, None, None], module.rank_bias.T[:, None], -1e30)
    attended = F.scaled_dot_product_attention(*(x.flatten(0, 1) for x in (query, keys, values, mask)))
    share = 1 if g.without == "aggregator_gate" else torch.sigmoid(module.gate)
    return mean + share * norm(module.out(attended.reshape(mean.shape)) / number.sqrt())


def block_forward(block, shifted, tokens, origin, below, valid, window_counts):
    g, (batch, count) = block.geometry, valid.shape
    n, shift = int(window_counts.max()), g.window // 2 if shifted else 0
    gated = tokens if below is None else gate(block.token_gate, tokens, origin)
    frozen = origin * valid[..., None] if block.traced else None
    gated, valid = F.pad(gated, (0, 0, shift, 2 * g.window)), F.pad(valid, (shift, 2 * g.window))
    reset, carry = block.reset.expand(batch, -1, -1), block.start.expand(batch, -1, -1)
    memories, outputs = [], []
    for w in range(n + shifted):
        slots = reset if below is None else below[:, min(w, n - 1)]
        if shifted:
            share = torch.sigmoid(block.blend)
            slots = share * slots + (1 - share) * (below[:, w - 1] if w else reset)
        if below is not None:
            slots = gate(block.memory_gate, slots, reset)
        rows = slice(w * g.stride, w * g.stride + g.window)
        memory, output = window_layer(block.scan, carry, slots, gated[:, rows], valid[:, rows])
        if t := block.traced:
            inflow = frozen[:, rows, None, -t:].sum(1) / g.window
            memory = torch.cat([memory[..., :-t], 0.9 * carry[..., -t:] + 0.1 * inflow], -1)
        carry = carry if g.without == "carry" else memory
        memories.append(memory)
        outputs.append(output)
    if g.stride == g.window:
        merged = torch.cat(outputs, 1)[:, shift : shift + count]
    else:
        merged = aggregate(block.aggregator, torch.stack(outputs, 1), window_counts, count)
    return mlp(block.mlp, tokens + merged), torch.stack(memories[:n], 1)


def readout_forward(layer, rows, valid):
    """Row 0 is the summary."""
    back, places = layer.geometry.neighbours, torch.arange(rows.shape[1])
    distance = places[:, None] - places
    bias = layer.distance_bias[:, distance.clamp(0, back)] * (places[:, None] > 0)
    local = (distance >= 0) & (distance <= back) & (places > 0)
    allowed = torch.where(places[:, None] == 0, F.pad(valid, (1, 0), value=True)[:, None], local)
    mask = torch.where(allowed[:, None], bias, -math.inf)
    return finish(layer, rows, F.scaled_dot_product_attention(*heads(layer, rows), mask))


def forward(network, x, lengths):
    """Returns tokens, memory and summary."""
    g = network.geometry
    token_counts = torch.tensor([math.ceil(n / g.patch) for n in lengths.tolist()])
    window_counts = torch.tensor([1 + math.ceil(max(k - g.window, 0) / g.stride) for k in token_counts.tolist()])
    tokens = origin = network.tokenizer(x, {}, True, lengths)[0]
    valid, memory = torch.arange(tokens.shape[1]) < token_counts[:, None], None
    for i, block in enumerate(network.backbone.blocks):
        tokens, memory = block_forward(block, g.shifted and i % 2 == 1, tokens, origin, memory, valid, window_counts)
    rows = torch.cat([network.cls.expand(len(x), 1, -1), tokens], 1)
    for layer in network.readout:
        rows = readout_forward(layer, rows, valid)
    return norm(rows[:, 1:]), memory, norm(rows[:, 0])
