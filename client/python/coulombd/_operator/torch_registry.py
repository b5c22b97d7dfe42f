"""Registers an operator with PyTorch, with all that its transforms and compilers need."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

Tensors = Sequence[Any]  # each is a tensor or None

_library = torch.library.Library("coulombd", "DEF")


def _with_copies(
    info: Any, axes: Sequence[int | None], arguments: Sequence[Any]
) -> list[Any]:
    """Every operand gets vmap's axis in front, where it holds independent copies."""
    return [
        each
        if not isinstance(each, Tensor)
        else each.expand(info.batch_size, *each.shape)
        if axis is None
        else each.movedim(axis, 0)
        for each, axis in zip(arguments, axes)
    ]


def _without_tangents(values: Sequence[Any]) -> list[Any]:
    return [
        forward_ad.unpack_dual(each).primal
        if isinstance(each, Tensor) and each.is_floating_point()
        else each
        for each in values
    ]


def _refuse_tangents(name: str, kernel: Any, key: str) -> None:
    """A traced program has only the bare operator, whose tangents PyTorch would drop."""

    def guarded(keys: Any, *arguments: Any) -> Any:
        for each in filter(torch.is_tensor, arguments):
            if each.is_floating_point() and forward_ad.unpack_dual(each)[1] is not None:
                raise NotImplementedError(
                    "coulombd.torch has no forward mode in a traced or exported program"
                )
        return kernel.call_boxed(keys, *arguments)

    _library.impl(name, guarded, key, with_keyset=True)


def register(
    schema: str,
    compute: Callable[..., tuple[Tensor, ...]],
    make_fakes: Callable[..., tuple[Tensor, ...]],
    backward: Callable[[Sequence[Any], Tensors, Tensors, Sequence[bool]], Tensors],
    jvp: Callable[[Sequence[Any], Tensors, Tensors], Tensors],
    hold: Callable[[Sequence[Any]], object],
    unread: int,
) -> Callable[..., tuple[Tensor, ...]]:
    """Returns the function to call. Its tensors come before its other arguments.

    backward and jvp take the arguments, the outputs, and the incoming derivatives.
    What hold returns lives as long as their graph. backward does not get the output
    unread, which the caller may therefore change in place.
    """
    name = _library.define(
        schema, tags=(torch.Tag.cudagraph_unsafe, torch.Tag.pt2_compliant_tag)
    )
    operator = getattr(torch.ops.coulombd, name).default
    count = schema.partition("->")[0].count("Tensor")

    def remember(ctx: Any, inputs: Sequence[Any], output: Tensors) -> None:
        ctx.set_materialize_grads(False)
        read = *output[:unread], None, *output[unread + 1 :]
        ctx.save_for_backward(*inputs[:count], *read)
        ctx.others, ctx.held = inputs[count:], hold(inputs)

    def recall(ctx: Any) -> tuple[Sequence[Any], Tensors]:
        saved = ctx.saved_tensors
        return (*saved[:count], *ctx.others), saved[count:]

    def go_back(ctx: Any, *incoming: Tensor | None) -> tuple[Tensor | None, ...]:
        found = backward(*recall(ctx), incoming, ctx.needs_input_grad)
        return (*found, *[None] * (len(ctx.needs_input_grad) - len(found)))

    def vmap(info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Any, Any]:
        outputs = apply(*_with_copies(info, axes, arguments))
        return outputs, (0,) * len(outputs)

    # torch.func cannot use the derivative that an operator has registered.
    class Function(torch.autograd.Function):
        @staticmethod
        def forward(*arguments: Any) -> Any:
            with torch._C._AutoDispatchBelowAutograd():
                return operator(*arguments)

        @staticmethod
        def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
            remember(ctx, inputs, output)
            ctx.save_for_forward(*inputs[:count], *output)

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> Any:
            # PyTorch turns forward mode off here, so that an outer jvp would see zeros.
            with forward_ad._set_fwd_grad_enabled(True):
                arguments, outputs = map(_without_tangents, recall(ctx))
                return tuple(jvp(arguments, outputs, tangents))

    # Or apply() would work it out at every call.
    Function.forward.__signature__ = inspect.signature(Function.forward)  # type: ignore[attr-defined]
    Function.__name__ = Function.__qualname__ = name
    Function.backward, Function.vmap = staticmethod(go_back), staticmethod(vmap)  # type: ignore[method-assign]

    # Dynamo cannot follow a Function that has a jvp. The compiler behind it can.
    @torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
    def apply(*arguments: Any) -> Any:
        return Function.apply(*arguments)

    _library.impl(name, compute, "CompositeExplicitAutograd")
    torch.library.register_fake(operator, make_fakes, lib=_library)
    torch.library.register_autograd(
        operator, go_back, setup_context=remember, lib=_library
    )
    for key in "AutogradCPU", "AutogradCUDA":
        _refuse_tangents(name, torch.library.get_kernel(operator, key), key)
    torch.library.register_vmap(operator, vmap, lib=_library)
    return apply  # type: ignore[no-any-return]
