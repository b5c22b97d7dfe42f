"""Torques on dipoles and quadrupoles, worked out where the fields lie."""

from ._arguments import ArrayInput, reals, refuse_shape
from ._frameworks import HOST, Array, Framework, framework_of

_NEXT, _LAST = [1, 2, 0], [2, 0, 1]


def _cross(first: Array, second: Array) -> Array:
    """Along axis 1, in what all frameworks spell alike."""
    return first[:, _NEXT] * second[:, _LAST] - first[:, _LAST] * second[:, _NEXT]


def _beside(name: str, moments: ArrayInput, acting: Array) -> Array:
    """The moments as an array of the kind and shape of what acts on them."""
    framework, shape = framework_of(name, acting), tuple(acting.shape)
    if framework is HOST or framework_of(name, moments) is not framework:
        dtype = framework.layout(name, acting).dtype
        return framework.from_host(reals(name, moments, shape, dtype).copy())
    if (found := tuple(framework.layout(name, moments).shape)) != shape:
        refuse_shape(name, shape, found)
    return moments


def torques_on(pairs: dict[str, tuple[ArrayInput, Array]]) -> Array:
    """pairs has the dipoles with the fields, or the quadrupoles with their gradients."""
    framework = framework_of("fields", next(iter(pairs.values()))[1])
    is_bare = type(framework) is Framework  # its arrays have no arithmetic
    total: Array = 0
    for name, (moments, acting) in pairs.items():
        acting = framework.to_host(name, acting) if is_bare else acting
        product = _cross(_beside(name, moments, acting), acting)
        total = total + (product if name == "dipoles" else 2 * product.sum(2))
    return framework.from_host(total) if is_bare else total
