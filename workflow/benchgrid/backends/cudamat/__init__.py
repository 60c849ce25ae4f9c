"""cudamat, in the user's own environment: column-major float32 matrices on the GPU."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, ClassVar

import cudamat
import numpy as np

from benchgrid.backends.cudamat.ports import NATIVES, Held
from benchgrid.backends.preallocating import Preallocating
from benchgrid.model.errors import Unavailable
from benchgrid.namespace import Array


class Cudamat(Preallocating):
    dtypes = ("float32",)
    limitation = "cudamat has no array expressions, and this workload has no port to its calls"
    natives: ClassVar = NATIVES

    def start(self) -> None:
        try:
            cudamat.cuda_set_device(0)
            cudamat.cublas_init()
        except cudamat.CUDAMatException as error:
            raise Unavailable(f"cudamat finds no GPU: {error}") from error
        try:
            cudamat.empty((1, 1)).assign(1.0).asarray()
        except cudamat.CUDAMatException as error:
            raise Unavailable(
                "cudamat's kernels do not run on this GPU: the build may be too old for it. "
                f"Build it with NVCCFLAGS=-arch=sm_XX for this card. ({error})"
            ) from error

    def version(self) -> str:
        # cudamat has no __version__, and Python 3.7 no importlib.metadata.
        installed = Path(cudamat.__file__).parents[1].glob("cudamat-*-info")
        return next((path.stem.split("-")[1] for path in installed), "unknown")

    def facts(self) -> dict[str, Any]:
        return {"tf32": False}

    def put(self, array: np.ndarray) -> Array:
        """A vector becomes a column, and a scalar a 1 x 1 matrix."""
        host = np.asfortranarray(array, np.float32)
        columns = host.reshape((len(host), -1), order="F")
        return self._allocated(lambda: cudamat.CUDAMatrix(columns, copy_on_host=False), array.shape)

    def empty(self, *shape: int) -> Held:
        return self._allocated(lambda: cudamat.empty((*shape, 1)[:2]), shape)

    def _allocated(self, allocate: Callable[[], Any], shape: tuple[int, ...]) -> Held:
        try:
            matrix = allocate()
        except cudamat.CUDAMatException as error:
            # All that it says of a failed allocation is "CUBLAS error."
            raise MemoryError(f"cudamat could not allocate a {shape} matrix: {error}") from error
        matrix.nbytes = 4 * matrix.shape[0] * matrix.shape[1]
        return Held(self.counted(matrix), shape)

    def fetch(self, array: Array) -> np.ndarray:
        host = array.matrix.asarray()
        return (host.T if array.transposed else host).reshape(array.shape, order="F")

    def wait(self, result: Any) -> None:
        cudamat.cuda_sync_threads()

    def dtype_of(self, array: Array) -> str:
        return "float32"

    def device_of(self, array: Array) -> str:
        return "gpu" if array.matrix.mat.on_device else "cpu"
