"""`xp` in TensorFlow's own operations."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import tensorflow as tf

from benchgrid.namespace import Array, Namespace


class TensorflowNamespace(Namespace):
    """Functions beyond the standard ones come from tf.experimental.numpy."""

    has_autodiff = True

    def __init__(self, dtype: tf.DType, for_xla: bool) -> None:
        self._dtype, self._for_xla = dtype, for_xla
        same_in_tensorflow = "abs cos exp log log1p sin sqrt square tanh sigmoid softplus"
        super().__init__(
            tf.experimental.numpy,
            **{name: getattr(tf.math, name) for name in same_in_tensorflow.split()},
            max=tf.reduce_max,
            mean=tf.reduce_mean,
            min=tf.reduce_min,
            expand_dims=tf.expand_dims,
            matrix_transpose=tf.linalg.matrix_transpose,
            ones_like=tf.ones_like,
            zeros_like=tf.zeros_like,
            stack=tf.stack,
            relu=tf.nn.relu,
            softmax=tf.nn.softmax,
        )

    def _alike(self, a: Array, b: Array) -> tuple[Array, Array]:
        """TensorFlow promotes no types, and takes a Python float for a float32."""
        if not tf.is_tensor(a):
            a = tf.constant(a, b.dtype if tf.is_tensor(b) else self._dtype)
        return a, b if tf.is_tensor(b) else tf.constant(b, a.dtype)

    def maximum(self, a: Array, b: Array) -> Array:
        return tf.maximum(*self._alike(a, b))

    def minimum(self, a: Array, b: Array) -> Array:
        return tf.minimum(*self._alike(a, b))

    def logaddexp(self, a: Array, b: Array) -> Array:
        a, b = self._alike(a, b)
        # Unlike a + softplus(b - a), this loses nothing when a is far below b.
        larger = tf.where(a > b, a, b)
        return larger + tf.math.softplus(tf.where(a > b, b, a) - larger)

    def where(self, condition: Array, a: Array, b: Array) -> Array:
        return tf.where(condition, *self._alike(a, b))

    def sum(self, x: Array, axis: Any = None, keepdims: bool = False) -> Array:
        return tf.reduce_sum(tf.cast(x, tf.int64) if x.dtype.is_bool else x, axis, keepdims)

    def matmul(self, a: Array, b: Array) -> Array:
        # tf.matmul refuses vectors.
        if b.shape.rank == 1:
            return tf.reduce_sum(a * b) if a.shape.rank == 1 else tf.linalg.matvec(a, b)
        if a.shape.rank == 1:
            return tf.linalg.matvec(b, a, transpose_a=True)
        return tf.matmul(a, b)

    def outer(self, a: Array, b: Array) -> Array:
        return tf.expand_dims(a, 1) * b

    def permute_dims(self, x: Array, axes: Sequence[int]) -> Array:
        return tf.transpose(x, [axis % x.shape.rank for axis in axes])

    def reshape(self, x: Array, shape: int | Sequence[int]) -> Array:
        return tf.reshape(x, [shape] if isinstance(shape, int) else shape)

    def concat(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        return tf.concat(arrays, axis)

    def roll(self, x: Array, shift: Any, axis: Any = None) -> Array:
        if axis is None:
            return tf.reshape(tf.roll(tf.reshape(x, [-1]), shift, 0), x.shape)
        return tf.roll(x, shift, axis)

    def take(self, x: Array, indices: Array, axis: int | None = None) -> Array:
        if axis is None:
            x, axis = tf.reshape(x, [-1]), 0
        # tf.gather refuses a negative index on the CPU, and on the GPU gives zero for it.
        return tf.gather(x, tf.math.floormod(indices, x.shape[axis]), axis=axis)

    def add_n(self, arrays: Sequence[Array]) -> Array:
        if all(array.shape == arrays[0].shape for array in arrays):
            return tf.add_n(arrays)
        return super().add_n(arrays)

    def cross_entropy(self, logits: Array, labels: Array) -> Array:
        return tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))

    def scan(
        self, step: Callable[..., Any], carry: Any, xs: Array, consts: Sequence[Array]
    ) -> tuple[Any, Array]:
        if tf.executing_eagerly():
            return super().scan(step, carry, tf.unstack(xs), consts)
        # Not tf.scan, which would keep the carry of every step.
        count = xs.shape[0]
        # Traced for its types alone: nothing uses its results, so it is pruned from the graph.
        like_carry, like_y = step(self, carry, xs[0], consts)
        carry = tf.nest.map_structure(
            lambda like, start: tf.convert_to_tensor(start, like.dtype),
            like_carry,
            carry,
            check_types=False,
        )
        unread = tf.TensorArray(xs.dtype, count, element_shape=xs.shape[1:]).unstack(xs)

        def advance(t: Array, carry: Any, ys: tf.TensorArray) -> tuple[Array, Any, tf.TensorArray]:
            carry, y = step(self, carry, unread.read(t), consts)
            return t + 1, carry, ys.write(t, y)

        _, carry, ys = tf.while_loop(
            lambda t, *_: t < count,
            advance,
            (0, carry, tf.TensorArray(like_y.dtype, count, element_shape=like_y.shape)),
            # XLA cannot differentiate a loop without it; elsewhere it only adds to each step.
            maximum_iterations=count if self._for_xla else None,
        )
        return carry, ys.stack()

    def value_and_grad(
        self, function: Callable[..., Array], x: Array, consts: Sequence[Array]
    ) -> tuple[Array, Array]:
        # A tape follows tensors, and x may be among the constants too.
        x = tf.nest.map_structure(tf.identity, x)
        with tf.GradientTape() as tape:
            tape.watch(x)
            value = function(self, x, *consts)
        return value, dense_gradient(tape, value, x)


def dense_gradient(tape: tf.GradientTape, output: Array, x: Any, start: Array = None) -> Any:
    """A tape gives None where nothing depends on x, and only the rows that were gathered."""
    gradient = tape.gradient(output, x, start, tf.UnconnectedGradients.ZERO)
    return tf.nest.map_structure(tf.convert_to_tensor, gradient)
