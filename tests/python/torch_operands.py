"""What the tests of coulombd.torch share."""

import operands
import torch


def assert_near(found, expected, most=1e-8):
    arrays = (
        each.numpy(force=True) if torch.is_tensor(each) else each
        for each in (found, expected)
    )
    operands.assert_near(*arrays, most)


def by_position(function, arrays, **options):
    """The function of the arrays in their order, and those as leaves."""
    leaves = [each.clone().requires_grad_() for each in arrays.values()]
    return lambda *values: function(**dict(zip(arrays, values)), **options), leaves
