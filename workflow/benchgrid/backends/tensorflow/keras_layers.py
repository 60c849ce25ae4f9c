"""Each kind of layer in Keras's functional API, channels last."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import keras
import tensorflow as tf

from benchgrid import layers
from benchgrid.namespace import Array


class Builder:
    """Applies Keras layers to symbolic tensors, and notes the variable of each weight's name.

    All start as zeros: random weights would only be overwritten.
    """

    def __init__(self, for_xla: bool) -> None:
        self.for_xla = for_xla
        self.variables: dict[str, Any] = {}
        # A layer's name -> its Keras layer, or for an Lstm one for each level.
        self.made: dict[str, list[Any]] = {}

    def chain(self, chain: Sequence[layers.Layer], x: Array) -> Array:
        for layer in chain:
            x = _KINDS[type(layer)](self, layer, x)
        return x

    def _weighted(self, layer: layers.Layer, made: Any, x: Array, **options: Any) -> Any:
        """Keras lists a layer's variables in the order of `layer.weights()`."""
        y = made(x, **options)
        levels = self.made.setdefault(layer.name, [])
        levels.append(made)
        variables = [variable for level in levels for variable in level.weights]
        self.variables.update(zip((weight.name for weight in layer.weights()), variables))
        return y

    def flatten(self, layer: layers.Flatten, x: Array) -> Array:
        if len(layer.shape_in) == 3 and layer.shape_in[1:] != (1, 1):
            x = keras.layers.Permute((3, 1, 2))(x)
        return keras.layers.Flatten()(x)

    def dense(self, layer: layers.Dense, x: Array) -> Array:
        return self._weighted(layer, keras.layers.Dense(layer.units, kernel_initializer="zeros"), x)

    def conv(self, layer: layers.Conv, x: Array) -> Array:
        padding = _named_padding(layer)
        if padding is None:
            x = keras.layers.ZeroPadding2D(layer.padding)(x)
        made = keras.layers.Conv2D(
            layer.filters,
            layer.kernel,
            layer.stride,
            padding or "valid",
            use_bias=layer.bias,
            kernel_initializer="zeros",
        )
        return self._weighted(layer, made, x)

    def max_pool(self, layer: layers.MaxPool, x: Array) -> Array:
        padding = _named_padding(layer)
        if padding is None:
            sides = [(layer.padding, layer.padding + overhang) for overhang in layer.overhang]
            x = keras.ops.pad(x, [(0, 0), *sides, (0, 0)], constant_values=float("-inf"))
        return keras.layers.MaxPooling2D(layer.kernel, layer.stride, padding or "valid")(x)

    def average_pool(self, layer: layers.AveragePool, x: Array) -> Array:
        return keras.layers.AveragePooling2D(layer.kernel, layer.stride)(x)

    def lrn(self, layer: layers.Lrn, x: Array) -> Array:
        return keras.layers.Lambda(lambda x: _lrn(layer, x), output_shape=x.shape[1:])(x)

    def batch_norm(self, layer: layers.BatchNorm, x: Array) -> Array:
        made = keras.layers.BatchNormalization(momentum=layer.decay, epsilon=layer.epsilon)
        return self._weighted(layer, made, x)

    def embedding(self, layer: layers.Embedding, ids: Array) -> Array:
        return self._weighted(layer, keras.layers.Embedding(layer.vocab, layer.units, "zeros"), ids)

    def lstm(self, layer: layers.Lstm, x: Array) -> Array:
        return self._stack(layer, x)[0]

    def encoder_decoder(self, layer: layers.EncoderDecoder, ids: Array) -> Array:
        source, target = ids[:, : layer.source_steps], ids[:, layer.source_steps :]
        _, states = self._stack(layer.encoder, self.embedding(layer.source, source))
        y, _ = self._stack(layer.decoder, self.embedding(layer.target, target), states)
        return self.dense(layer.output, y)

    def _stack(
        self, layer: layers.Lstm, x: Array, starts: Sequence[Any] = ()
    ) -> tuple[Array, list[Any]]:
        states = []
        for level, start in enumerate(starts or [None] * layer.depth):
            made = keras.layers.LSTM(
                layer.units,
                kernel_initializer="zeros",
                recurrent_initializer="zeros",
                unit_forget_bias=False,
                return_sequences=not layer.last or level < layer.depth - 1,
                return_state=True,
                use_cudnn=False if self.for_xla else "auto",  # XLA cannot compile cuDNN's LSTM
            )
            x, *state = self._weighted(layer, made, x, initial_state=start)
            states.append(state)
        return x, states

    def branches(self, layer: layers.Sum | layers.Concat, x: Array) -> Array:
        join = keras.layers.Add if isinstance(layer, layers.Sum) else keras.layers.Concatenate
        return join()([self.chain(branch, x) for branch in layer.branches])

    def translate(self, layer: layers.EncoderDecoder, ids: Array) -> tuple[Array, Array]:
        """Greedy decoding of real ids, by the layers that `encoder_decoder` made."""
        [source], encoder, [target], decoder, [output] = (self.made[p.name] for p in layer.inner())
        x, states = source(ids[:, : layer.source_steps]), []
        for lstm in encoder:
            x, *state = lstm(x)
            states.append(state)
        chosen = [ids[:, layer.source_steps]]
        for _ in range(layer.source_steps):
            x = target(chosen[-1])
            for level, lstm in enumerate(decoder):
                x, states[level] = lstm.cell(x, states[level])
            logits = output(x)
            chosen.append(tf.argmax(logits, axis=1))
        return tf.stack(chosen[1:], axis=1), logits


def _named_padding(layer: layers.Conv | layers.MaxPool) -> str | None:
    """Keras's name for the layer's padding, if it has one, which saves a padded copy."""
    is_valid, is_same = layer.padding == 0, True
    for side, side_out in zip(layer.shape_in[1:], layer.shape_out[1:]):
        missing = max((side_out - 1) * layer.stride + layer.kernel - side, 0)
        is_valid &= missing == 0
        is_same &= side_out == -(-side // layer.stride) and missing // 2 == layer.padding
    return "valid" if is_valid else "same" if is_same else None


def _lrn(layer: layers.Lrn, x: Array) -> Array:
    radius = layer.size // 2
    if x.dtype == tf.float32:  # the one dtype for which every device has the kernel
        return tf.nn.local_response_normalization(x, radius, layer.k, layer.alpha, layer.beta)
    squares = tf.pad(tf.square(x), [(0, 0), (0, 0), (0, 0), (radius, radius)])
    sums = tf.add_n([squares[..., at : at + x.shape[-1]] for at in range(layer.size)])
    return x * (layer.k + layer.alpha * sums) ** -layer.beta


_KINDS: dict[type, Callable[[Builder, Any, Array], Array]] = {
    layers.Relu: lambda _builder, _layer, x: keras.layers.ReLU()(x),
    layers.Flatten: Builder.flatten,
    layers.Dense: Builder.dense,
    layers.Conv: Builder.conv,
    layers.MaxPool: Builder.max_pool,
    layers.AveragePool: Builder.average_pool,
    layers.Lrn: Builder.lrn,
    layers.BatchNorm: Builder.batch_norm,
    layers.Embedding: Builder.embedding,
    layers.Lstm: Builder.lstm,
    layers.EncoderDecoder: Builder.encoder_decoder,
    layers.Sum: Builder.branches,
    layers.Concat: Builder.branches,
}
