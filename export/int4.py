"""Weights in four bits, as in AWQ: each group of 128 inputs has a scale and a zero point."""

import torch
from torch.onnx._internal.torchscript_exporter.jit_utils import GraphContext

GROUP_SIZE = 128
LARGEST = 15


def pack(nibbles: torch.Tensor) -> torch.Tensor:
    """Two neighbours along the last axis share a byte, the first in its low half."""
    whole = nibbles.to(torch.uint8)
    return whole[..., 0::2] | (whole[..., 1::2] << 4)


def unpack(packed: torch.Tensor) -> torch.Tensor:
    shifts = torch.tensor([0, 4], dtype=torch.uint8)
    return torch.bitwise_and(packed.unsqueeze(-1) >> shifts, torch.tensor(LARGEST, dtype=torch.uint8)).float()


def dequantized_matmul(
    x: torch.Tensor, weights: torch.Tensor, scales: torch.Tensor, zero_points: torch.Tensor
) -> torch.Tensor:
    outputs, groups = (int(size) for size in scales.shape)
    centred = unpack(weights).reshape(outputs, groups, GROUP_SIZE) - unpack(zero_points).reshape(outputs, groups, 1)
    return x @ (centred * scales.unsqueeze(-1)).reshape(outputs, groups * GROUP_SIZE).T


class MatMulNBits(torch.autograd.Function):
    """`dequantized_matmul`, exported as ONNX Runtime's one op for it."""

    @staticmethod
    def forward(_context: object, *operands: torch.Tensor) -> torch.Tensor:
        return dequantized_matmul(*operands)

    @staticmethod
    def symbolic(graph: GraphContext, *operands: torch.Value) -> torch.Value:
        x, _weights, scales, _zero_points = (operand.type() for operand in operands)
        assert isinstance(x, torch.TensorType)
        assert isinstance(scales, torch.TensorType)
        outputs, groups = scales.sizes() or []
        product: torch.Value = graph.op(
            "com.microsoft::MatMulNBits",
            *operands,
            K_i=groups * GROUP_SIZE,
            N_i=outputs,
            bits_i=4,
            block_size_i=GROUP_SIZE,
        )
        return product.setType(x.with_sizes([*(x.varyingSizes() or [])[:-1], outputs]))


class Int4Linear(torch.nn.Module):
    """A linear layer rounded to the nearest of 16 levels, stored the way that MatMulNBits takes it."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        groups = linear.weight.reshape(linear.out_features, -1, GROUP_SIZE)
        low, high = groups.amin(-1).clamp(max=0), groups.amax(-1).clamp(min=0)
        scales = ((high - low) / LARGEST).clamp(min=1e-8)
        zero_points = (-low / scales).round()
        levels = (groups / scales.unsqueeze(-1)).round() + zero_points.unsqueeze(-1)
        self.weights = torch.nn.Buffer(pack(levels.clamp(0, LARGEST)))
        self.scales = torch.nn.Buffer(scales)
        self.zero_points = torch.nn.Buffer(pack(zero_points))
        self.bias: torch.Tensor | None = linear.bias
        self.is_one_op = True

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        matmul = MatMulNBits.apply if self.is_one_op else dequantized_matmul
        product: torch.Tensor = matmul(x, self.weights, self.scales, self.zero_points)
        return product if self.bias is None else product + self.bias


def quantize(model: torch.nn.Module) -> None:
    """Replaces every linear layer, the output projection too."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, torch.nn.Linear):
            model.set_submodule(name, Int4Linear(layer))


def spell_out_dequantization(model: torch.nn.Module) -> bool:
    """Makes the int4 layers trace as standard ops, since torch-mlir lacks MatMulNBits. Says whether there are any."""
    layers = [layer for layer in model.modules() if isinstance(layer, Int4Linear)]
    for layer in layers:
        layer.is_one_op = False
    return bool(layers)
