"""Exports seeded random attention layers, written as people write them: torch_layers.py EXPORTER SEED COUNT.

PyTorch is slow to start and to export, so all the layers go into one model, layers.onnx, with an output each.
layers.json says of each what should become of it.
"""

import json
import random
import sys
import warnings

import torch
from torch import nn
from torch.nn import functional

WIDTH = 12
HAS_SDPA = hasattr(functional, "scaled_dot_product_attention")


def frames(n):
    return torch.arange(n)[:, None], torch.arange(n)[None, :]


def by_distance(n, back, ahead, chunk):
    i, j = frames(n)
    return (i - j <= back) & (i - j >= -ahead)


def by_strict_bounds(n, back, ahead, chunk):
    i, j = frames(n)
    return ~((j < i - back) | (j > i + ahead))


def by_triangles(n, back, ahead, chunk):
    return torch.ones(n, n).tril(ahead).triu(-back) > 0.5


def by_absolute_value(n, back, ahead, chunk):
    i, j = frames(n)
    return (2 * (i - j) - (back - ahead)).abs().float() < back + ahead + 0.5


def by_clamped_ends(n, back, ahead, chunk):
    i, j = frames(n)
    return (j >= (i - back).clamp(min=0)) & (j < torch.minimum(i + ahead + 1, torch.zeros_like(i) + n))


def by_stored_matrix(n, back, ahead, chunk):
    """`Layer` keeps this in a buffer, and cuts it to the clip."""
    return by_distance(n, back, ahead, chunk)


def by_chunk_numbers(n, back, ahead, chunk):
    i, j = (torch.div(t, chunk, rounding_mode="trunc") for t in frames(n))
    return (i - j <= back // 2) & (i - j >= -(ahead // 2))


def by_floors_of_floats(n, back, ahead, chunk):
    i, j = (torch.floor(t.float() / chunk) for t in frames(n))
    return (j <= i) & (j > i - 2)


def by_chunk_edges(n, back, ahead, chunk):
    i, j = frames(n)
    start = i - i % chunk
    return (j >= start - back) & (j < start + chunk + ahead)


def causal_within_chunks(n, back, ahead, chunk):
    i, j = frames(n)
    return (j <= i) & (
        torch.div(i, chunk, rounding_mode="floor") == torch.div(j, chunk, rounding_mode="floor")
    )


def with_a_hole(n, back, ahead, chunk):
    i, j = frames(n)
    return by_distance(n, back + 2, ahead, chunk) & (i - j != 1)


def dilated(n, back, ahead, chunk):
    i, j = frames(n)
    return by_distance(n, 3 * back, ahead, chunk) & ((i - j) % chunk == 0)


def with_own_length(n, back, ahead, chunk):
    valid = torch.arange(n) < torch.ones(n, dtype=torch.long).sum()
    return by_distance(n, back, ahead, chunk) & valid[None, :] & valid[:, None]


def causal(n, back, ahead, chunk):
    i, j = frames(n)
    return j <= i


def with_a_global_token(n, back, ahead, chunk):
    return by_distance(n, back, ahead, chunk) | (frames(n)[1] == 0)


def with_one_far_key(n, back, ahead, chunk):
    i, j = frames(n)
    return by_distance(n, back, ahead, chunk) | ((i == 30) & (j == 3))


def with_the_last_frame(n, back, ahead, chunk):
    return by_distance(n, back, ahead, chunk) | (frames(n)[1] == n - 1)


def widening(n, back, ahead, chunk):
    i, j = frames(n)
    return (j <= i) & (2 * j >= i)


def with_a_far_comb(n, back, ahead, chunk):
    i, j = frames(n)
    return by_distance(n, back, ahead, chunk) | ((j - i) % 17 == 0)


BANDS = [
    *(by_distance, by_strict_bounds, by_triangles, by_absolute_value, by_clamped_ends, by_stored_matrix),
    *(by_chunk_numbers, by_floors_of_floats, by_chunk_edges, causal_within_chunks),
    *(with_a_hole, dilated, with_own_length),
]
ALMOST_BANDS = [with_a_global_token, with_one_far_key, with_the_last_frame, widening, with_a_far_comb]
FILLS = ["where", "added", "scaled", "zeroed_after", *(["sdpa"] if HAS_SDPA else [])]
POSITIONS = ["none", "rotary", "alibi", "alibi_of_keys", "learned", "buckets", "shift", "shaw", "gathered"]


def rotate(x):
    depth = x.shape[-1]
    angles = torch.arange(x.shape[-2]).float()[:, None] @ (100 ** -(torch.arange(0, 4, 2) / 4.0))[None, :]
    angles = torch.cat([angles, angles], -1)
    return x * angles.cos() + torch.cat([-x[..., depth // 2 :], x[..., : depth // 2]], -1) * angles.sin()


def shift(x):
    batch, heads, rows, columns = x.shape
    x = functional.pad(x, (1, 0)).view(batch, heads, -1, rows)
    return x[:, :, 1:].view(batch, heads, rows, columns)[..., :rows]


class Layer(nn.Module):
    def __init__(self, choose, mask, fill, position):
        super().__init__()
        self.mask, self.fill, self.position = mask, fill, position
        self.band = choose([1, 3, 6]), choose([0, 0, 2]), choose([2, 3, 4])
        self.heads, self.key_heads = choose([(1, 1), (2, 2), (4, 2), (3, 1)])
        self.cap = choose([None, None, 2.0]) if fill != "sdpa" else None
        self.query = nn.Linear(WIDTH, 4 * self.heads)
        self.key, self.value = nn.Linear(WIDTH, 4 * self.key_heads), nn.Linear(WIDTH, 3 * self.key_heads)
        self.table = nn.Embedding(9, 4 if position in ("shaw", "gathered") else self.heads)
        self.relative = nn.Linear(4, 4 * self.heads)
        self.register_buffer("slopes", 2.0 ** -torch.arange(1, self.heads + 1)[:, None, None])
        self.register_buffer("stored", by_stored_matrix(80, *self.band))

    def bias(self, q, n):
        i, j = frames(n)
        clipped = (j - i).clamp(-5, 3) + 5
        if self.position == "alibi":
            return -self.slopes * (i - j).abs()
        if self.position == "alibi_of_keys":
            return self.slopes * j
        if self.position == "learned":
            return self.table(clipped).permute(2, 0, 1)
        if self.position == "buckets":
            far = (torch.log((i - j).abs().float() + 1.5) * 2).long()
            return self.table(torch.minimum(far, torch.full_like(far, 4)) + (j > i).long() * 4).permute(
                2, 0, 1
            )
        if self.position == "shaw":
            return torch.einsum("bhld,lrd->bhlr", q, self.table(clipped))
        if self.position == "gathered":
            return torch.gather(q @ self.table.weight.T, 3, clipped.expand(1, self.heads, n, n))
        if self.position == "shift":
            angles = torch.arange(n - 1, -n, -1).float()[:, None] * torch.tensor([1.0, 0.1])
            table = self.relative(torch.cat([angles.sin(), angles.cos()], -1))
            return shift(q @ table.view(1, -1, self.heads, 4).permute(0, 2, 3, 1))
        return None

    def forward(self, x):
        n = x.shape[1]
        q = self.query(x).view(1, n, self.heads, 4).transpose(1, 2)
        k, v = (f(x).view(1, n, self.key_heads, -1).transpose(1, 2) for f in (self.key, self.value))
        if self.position == "rotary":
            q, k = rotate(q), rotate(k)
        copies = self.heads // self.key_heads
        k, v = (t[:, :, None].expand(-1, -1, copies, -1, -1).reshape(1, self.heads, n, -1) for t in (k, v))
        seen = self.stored[:n, :n] if self.mask is by_stored_matrix else self.mask(n, *self.band)
        bias = self.bias(q, n)
        if self.fill == "sdpa":
            mask = seen if bias is None else torch.where(seen, bias, float("-inf"))
            return functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)

        scores = q @ k.transpose(-1, -2) / 2
        if self.cap:
            scores = torch.tanh(scores / self.cap) * self.cap
        if bias is not None:
            scores = scores + bias
        if self.fill == "added":
            scores = scores + torch.zeros(n, n).masked_fill(~seen, torch.finfo(torch.float32).min)
        elif self.fill == "scaled":
            scores = scores + (1 - seen.float()) * -1e4
        else:
            scores = scores.masked_fill(~seen, float("-inf") if self.fill == "where" else -1e4)
        weights = scores.softmax(-1)
        if self.fill == "zeroed_after":
            weights = weights.masked_fill(~seen, 0)
        return (weights @ v).transpose(1, 2).flatten(2)


class Layers(nn.ModuleList):
    def forward(self, x):
        return tuple(layer(x) for layer in self)


def deal(chance, choices, count):
    """`count` of the choices in random order, with each used before any is used again."""
    return [choice for _ in range(count) for choice in chance.sample(choices, len(choices))][:count]


def main(exporter, seed, count):
    chance = random.Random(seed)
    torch.manual_seed(seed)
    masks = [*deal(chance, BANDS, count), causal, *deal(chance, ALMOST_BANDS, count // 3)]
    choices = list(zip(masks, deal(chance, FILLS, len(masks)), deal(chance, POSITIONS, len(masks))))
    layers = Layers(Layer(chance.choice, *choice) for choice in choices).eval()
    fates = {
        f"{mask.__name__}-{fill}-{position}-{number}": (
            "streams" if mask in BANDS else "needs a bound" if mask is causal else "is refused"
        )
        for number, (mask, fill, position) in enumerate(choices)
    }
    if exporter == "dynamo":
        time = torch.export.Dim("time", min=2, max=79)
        options = {"dynamo": True, "dynamic_shapes": ({1: time},), "external_data": False, "verbose": False}
    else:
        options = {"dynamic_axes": {"x": {1: "time"}}, "opset_version": 17}
        options |= {"dynamo": False} if HAS_SDPA else {}
    example = (torch.randn(1, 23, WIDTH),)
    torch.onnx.export(layers, example, "layers.onnx", input_names=["x"], output_names=list(fates), **options)
    with open("layers.json", "w") as file:
        json.dump(fates, file)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
