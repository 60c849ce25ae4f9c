"""How to start the worker of a framework's cells."""

from __future__ import annotations

from typing import Mapping, Sequence

from benchgrid.backends.catalog import BackendSpec
from benchgrid.model.cells import Target
from benchgrid.model.contests import Launch


def cell_launch(
    backend: BackendSpec,
    target: Target,
    folder: str | None = None,
    variables: Mapping[str, str | None] | None = None,
    user_files: Sequence[str] = (),
) -> Launch:
    arguments = {"source": backend.source, "class_name": backend.class_name, "target": vars(target)}
    merged = {**backend.variables, **(variables or {}), **_pinned_variables(target)}
    service = "benchgrid.worker.cell:CellService"
    return Launch(service, arguments, target.threads, folder, merged, tuple(user_files))


def _pinned_variables(target: Target) -> dict[str, str | None]:
    """These would make a row's dtype or device untrue, so no shell or config may set them."""
    if target.device == "gpu":
        # cuBLAS and cuDNN obey it over any framework, and MXNet has no other switch.
        override = None if target.dtype == "tf32" else "0"
        return {"NVIDIA_TF32_OVERRIDE": override, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": None}
    return {"PYTORCH_ENABLE_MPS_FALLBACK": None} if target.device == "mps" else {}
