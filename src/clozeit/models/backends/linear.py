"""Linear layers in fp32, using the fastest matrix multiplication that torch offers on this machine."""

import platform
from functools import cache

import torch
from torch.nn import functional


def should_use_onednn() -> bool:
    """Return True if oneDNN is available and the processor has AVX-512.

    On AMD processors oneDNN is a third faster than torch's default, MKL, with AVX-512, and slower without.
    """
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and has_onednn()


@cache
def has_onednn() -> bool:
    """Return True if torch's oneDNN operators exist and are correct. They are private, hence the test."""
    if platform.machine().lower() not in ("x86_64", "amd64") or not torch.backends.mkldnn.is_available():
        return False
    x, weight = torch.arange(2048.0).cos().view(2, 32, 32)
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 1024)
        actual = torch.ops.mkldnn._linear_pointwise(x, packed, x[0], "gelu", [], "none")
        actual = torch.ops.mkldnn._linear_pointwise.binary(actual, x, packed, x[0], "add")
    except (AttributeError, RuntimeError, TypeError):
        return False
    hidden = functional.gelu(functional.linear(x, weight, x[0]))
    expected = functional.linear(hidden, weight, x[0]) + x
    return bool(torch.allclose(actual, expected, rtol=1e-5, atol=1e-4))


class Linear:
    """Computes ``x @ weight.T + bias``. ``pack`` copies the weights once, and saves a copy in each call."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, pack: bool = True) -> None:
        self._use_onednn = weight.device.type == "cpu" and should_use_onednn()
        self._weight, self._bias = weight, bias
        if self._use_onednn and pack:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, 1024)

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        """Return the layer's output for ``x``."""
        if self._use_onednn:
            return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "")
        return functional.linear(x, self._weight, self._bias)

    def apply_with_gelu(self, x: torch.Tensor) -> torch.Tensor:
        """Return GELU of the layer's output for ``x``."""
        if self._use_onednn:  # "none" selects the exact GELU, not its tanh approximation
            return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "gelu", [], "none")
        return torch.ops.aten.gelu_(self(x))  # in place, to avoid page faults on a new matrix

    def apply_with_residual(self, x: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
        """Return the layer's output for ``x``, plus ``residual``."""
        if self._use_onednn:
            return torch.ops.mkldnn._linear_pointwise.binary(x, residual, self._weight, self._bias, "add")
        return self(x).add_(residual)
