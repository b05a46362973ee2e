import json
import subprocess
from pathlib import Path

import numpy as np
from support.pipelines import save_pipeline
from train.devices import load_tensors

# The op, the input's shape with time first and channels last, the weights' shape, and the attributes.
CASES = [
    ("conv", [50, 3], [4, 3, 5], {}),
    ("conv", [300, 8], [8, 8, 3], {"dilation": 16, "padding": 16}),
    ("conv", [61, 6], [9, 2, 4], {"stride": 3, "dilation": 2, "padding": 5, "groups": 3}),
    ("conv", [40, 5], [5, 1, 7], {"padding": 3, "groups": 5}),
    ("conv", [37, 22, 3], [5, 3, 7, 7], {"stride": 4, "padding": 3}),
    ("conv", [18, 17, 2], [3, 2, 3, 2], {"stride": 4, "padding": 3}),
    ("conv", [12, 9, 4], [6, 2, 3, 3], {"dilation": [2, 1], "padding": 1, "groups": 2}),
    ("conv", [9, 6, 7, 2], [4, 1, 2, 3, 2], {"stride": [2, 1, 3], "padding": 1, "groups": 2}),
    ("conv_transpose", [30, 4], [4, 3, 8], {"stride": 4, "padding": 2, "output_padding": 1, "groups": 2}),
    ("conv_transpose", [9, 5, 3], [3, 2, 7, 7], {"stride": 4, "padding": 3}),
]

# Debian's interpreter runs this. It draws a gradient for each output, and carries it back.
IN_PYTORCH = """
import json, sys, numpy as np, torch
for i, (op, _, shape, attributes) in enumerate(json.loads(sys.argv[1])):
    x, w, b = (torch.tensor(np.load(f"{name}{i}.npy"), requires_grad=True) for name in "xwb")
    layer = getattr(torch.nn.functional, f"{op}{len(shape) - 2}d")
    y = layer(x.movedim(-1, 0)[None], w, b, **attributes)[0].movedim(0, -1)
    dy = torch.tensor(np.random.default_rng(i).normal(size=y.shape))
    y.backward(dy)
    np.save(f"dy{i}.npy", dy)
    np.savez(f"torch{i}", output=y.detach(), input=x.grad, **{"c.weights": w.grad, "c.bias": b.grad})
"""


def test_convs_have_pytorchs_gradients(pulseline, torch_python):
    random = np.random.default_rng(0)
    for i, (op, signal, weights, attributes) in enumerate(CASES):
        outputs = weights[0] if op == "conv" else weights[1] * attributes.get("groups", 1)
        for name, shape in zip("xwb", (signal, weights, outputs)):
            np.save(f"{name}{i}.npy", random.normal(size=shape))
    subprocess.run([torch_python, "-c", IN_PYTORCH, json.dumps(CASES)], check=True, timeout=600)

    tool = Path(pulseline.binary).with_name("gradients")
    for i, (op, signal, _, attributes) in enumerate(CASES):
        node = {"name": "c", "op": op, "weights": f"w{i}.npy", "bias": f"b{i}.npy"} | attributes
        wanted = np.load(f"torch{i}.npz")
        for dtype, tolerance in (("float64", 1e-13), ("float32", 1e-5)):
            pipeline = save_pipeline([node], inputs={"x": {"shape": signal[1:]}}, dtype=dtype)
            subprocess.run([tool, pipeline, f"x{i}.npy", f"dy{i}.npy", "ours.safetensors"], check=True)
            got = load_tensors("ours.safetensors")
            assert set(got) == set(wanted)
            for name, value in wanted.items():
                limit = tolerance * np.abs(value).max()
                np.testing.assert_allclose(got[name], value, 0, limit, err_msg=f"{name} of {CASES[i]}")
