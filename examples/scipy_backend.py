"""A small backend: NumPy, with SciPy's special functions for the activations."""

from benchgrid import Backend, Namespace, backend


@backend("scipy", conda="envs/scipy.yaml")
class Scipy(Backend):
    def __init__(self, target):
        super().__init__(target)
        # Here, not at the top: the planner imports this file too, without the framework.
        import numpy
        import scipy.special

        self.scipy = scipy
        self.xp = Namespace(numpy, sigmoid=scipy.special.expit, softmax=scipy.special.softmax)

    def version(self):
        return self.scipy.__version__
