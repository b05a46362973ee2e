"""What a user is told when a module cannot be exported or streamed. test_from_torch.py checks for silence."""

import traceback

import torch
from modules import Case, Lambda
from torch import nn

import pulseline as pl

# Each function stands on one line, which the message must name.
FAILURES = {
    "PyTorch cannot export aten::special_i1e": lambda x: torch.special.i1e(x),
    "inverse cannot be exported with complex numbers": lambda x: (1j * x[:, :1, :, None, None]).inverse(),
    r"it fails on the example \(.*size": lambda x: x + torch.ones(7),
    "all of time": lambda x: x - x.mean(-1, keepdim=True),
}


class Failures(Case):
    def test_each_is_one_line_that_points_into_the_users_code(self):
        for message, function in FAILURES.items():
            with self.subTest(message), self.assertRaisesRegex(pl.Error, message) as caught:
                pl.from_torch(nn.Sequential(nn.Conv1d(2, 2, 1), Lambda(function)), torch.randn(1, 2, 20))
            self.assertIn(f" at {__file__}:{function.__code__.co_firstlineno}:", str(caught.exception))
            self.assertNotIn("\n", str(caught.exception))
            self.assertNotIn("graph(", "".join(traceback.format_exception(caught.exception)))
