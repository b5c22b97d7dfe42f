"""Coulomb energies in plain PyTorch, so that autograd gives every derivative exactly."""

import math

import torch

COULOMB_CONSTANT = 14.399645478
DECAY = 5.6  # both sums end at exp(-DECAY**2)


def lattice_points(vectors, radius):
    """Every point within the radius of the origin, and some more."""
    fixed = vectors.detach()
    tops = (radius * torch.linalg.pinv(fixed).norm(dim=0)).floor().tolist()
    ranges = [torch.arange(-top, top + 1, dtype=torch.float64) for top in tops]
    counts = torch.cartesian_prod(*ranges)
    return counts[(counts @ fixed).norm(dim=1) <= radius] @ vectors


def pair_sum(offsets, products, alpha):
    squares = offsets.square().sum(-1)
    is_self = squares == 0
    distances = (squares + is_self).sqrt()
    return (products * ~is_self * torch.erfc(alpha * distances) / distances).sum() / 2


def bulk_waves(offsets, products, waves, alpha, volume):
    squares = waves.square().sum(1)
    weights = torch.exp(-squares / (4 * alpha**2)) / squares
    kernel = 2 * torch.cos(offsets @ waves.T) @ weights - 0.5 / alpha**2
    return math.pi / volume * (products * kernel).sum()


def slab_waves(offsets, products, waves, alpha, face):
    """Parry's sum, which needs no padding."""
    area = face.norm()
    z, k = offsets @ face / area, waves.norm(dim=1)
    profile = sum(
        torch.exp(k * h) * torch.erfc(k / (2 * alpha) + alpha * h)
        for h in (z[..., None], -z[..., None])
    )
    kernel = (torch.cos(offsets @ waves.T) * profile / (2 * k)).sum(-1)
    kernel = kernel - z * torch.erf(alpha * z)
    kernel = kernel - torch.exp(-((alpha * z) ** 2)) / (alpha * math.sqrt(math.pi))
    return math.pi / area * (products * kernel).sum()


def energy(positions, charges, cell, pbc):
    """Of one system, in eV."""
    offsets = positions[:, None] - positions
    products = charges[:, None] * charges
    if not any(pbc) or not len(charges):
        return COULOMB_CONSTANT * pair_sum(offsets, products, 0)

    vectors = cell[torch.tensor(pbc)]
    dual = torch.linalg.solve(vectors @ vectors.T, vectors)
    offsets = offsets - (offsets @ dual.T).detach().round() @ vectors
    lengths = vectors.detach().norm(dim=1)
    alpha = 2.2 / lengths.mean().item()
    images = lattice_points(vectors, DECAY / alpha + lengths.sum().item() / 2)
    waves = lattice_points(2 * math.pi * dual, 2 * alpha * DECAY)
    waves = waves[waves.norm(dim=1) > 0]

    total = pair_sum(offsets[:, :, None] + images, products[:, :, None], alpha)
    total = total - alpha / math.sqrt(math.pi) * charges.square().sum()
    if all(pbc):
        total = total + bulk_waves(offsets, products, waves, alpha, cell.det().abs())
    else:
        face = torch.linalg.cross(*vectors)
        total = total + slab_waves(offsets, products, waves, alpha, face)
    return COULOMB_CONSTANT * total
