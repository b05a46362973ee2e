"""What the cases share. They run under an interpreter that has PyTorch, and may have no pytest."""

import unittest

import numpy as np
import torch
from torch import nn


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def time_first(tensor, axis):
    moved = tensor.detach().movedim(axis, 0)
    return (torch.view_as_real(moved.resolve_conj()) if moved.is_complex() else moved).numpy()


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(6)

    def assert_frames(self, found, wanted, axis=-1):
        """The same frames to both ends, within 2e-5 of the peak."""
        wanted = time_first(wanted, axis)
        self.assertEqual(len(found), len(wanted))
        np.testing.assert_allclose(
            found.reshape(wanted.shape), wanted, rtol=0, atol=2e-5 * np.abs(wanted).max(), equal_nan=False
        )
