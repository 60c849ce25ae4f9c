from __future__ import annotations

import math
from typing import Any, Callable

import keras
import tensorflow as tf
from keras import layers

Timed = Callable[[], Any]


def timed(environment: str, function: Any, *tensors: Any) -> Timed:
    if environment != "tensorflow-eager":
        function = tf.function(function, jit_compile=environment == "tensorflow-xla")
    return lambda: function(*tensors)


def activation(environment: str) -> Timed:
    return timed(environment, lambda x: tf.tanh(x), tf.random.normal((8, 8)))


def matmul(environment: str) -> Timed:
    a, b = (tf.random.uniform((1024, 1024), -0.5, 0.5) for _ in range(2))
    return timed(environment, lambda a, b: tf.matmul(a, b), a, b)


def garch(environment: str) -> Timed:
    def likelihood(y: Any, omega: Any, alpha: Any, beta: Any) -> Any:
        squares = y * y
        variance = tf.reduce_mean(squares)
        if tf.executing_eagerly():
            variances = []
            for square in tf.unstack(squares):
                variances.append(variance)
                variance = omega + alpha * square + beta * variance
            h = tf.stack(variances)
        else:
            # Not tf.scan, whose bound on the iterations costs each step a further test.
            unread = tf.TensorArray(y.dtype, 251).unstack(squares)
            *_, written = tf.while_loop(
                lambda t, *_: t < 251,
                lambda t, h, hs: (t + 1, omega + alpha * unread.read(t) + beta * h, hs.write(t, h)),
                (0, variance, tf.TensorArray(y.dtype, 251, element_shape=())),
            )
            h = written.stack()
        return -0.5 * (250 * math.log(2 * math.pi) + tf.reduce_sum(tf.math.log(h) + squares / h))

    parameters = map(tf.constant, (1e-5, 0.09, 0.89))
    return timed(environment, likelihood, tf.random.normal([251], 0, 0.01), *parameters)


def training(environment: str, model: Any, loss: Any, optimiser: Any, x: Any, y: Any) -> Timed:
    weights = model.trainable_weights
    optimiser.build(weights)

    def step(x: Any, y: Any) -> Any:
        with tf.GradientTape() as tape:
            value = loss(y, model(x, training=True))
        optimiser.apply(tape.gradient(value, weights), weights)
        return value

    return timed(environment, step, x, y)


def mnist_mlp(environment: str) -> Timed:
    hidden = [layers.Dense(100, "relu") for _ in range(2)]
    model = keras.Sequential([keras.Input([784]), *hidden, layers.Dense(10)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    x, y = tf.random.uniform((100, 784)), tf.range(100) % 10
    return training(environment, model, loss, keras.optimizers.SGD(0.01, 0.9), x, y)


def lstm(environment: str) -> Timed:
    model = keras.Sequential([keras.Input((20, 32)), layers.LSTM(32)])
    loss, x, y = keras.losses.MeanSquaredError(), tf.random.normal((16, 20, 32)), tf.eye(16, 32)
    return training(environment, model, loss, keras.optimizers.SGD(0.01), x, y)


def unit(x: Any, filters: int, kernel: int, stride: int = 1) -> Any:
    x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    if stride == 2 and kernel == 3:  # "same" would pad one side only
        return layers.Conv2D(filters, 3, 2, use_bias=False)(layers.ZeroPadding2D()(x))
    return layers.Conv2D(filters, kernel, stride, "same", use_bias=False)(x)


def resnet(environment: str) -> Timed:
    images = keras.Input((32, 32, 3))
    x = layers.Conv2D(16, 3, 1, "same", use_bias=False)(images)
    for filters in [16] * 3 + [32] * 4 + [64] * 4:
        stride = filters // x.shape[-1]
        skip = unit(x, filters, 1, 2) if stride == 2 else x
        x = layers.Add()([skip, unit(unit(x, filters, 3, stride), filters, 3)])
    x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    model = keras.Model(images, layers.Dense(10)(layers.Flatten()(layers.AveragePooling2D(8)(x))))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    x, y = tf.random.normal((4, 32, 32, 3)), tf.range(4)
    return training(environment, model, loss, keras.optimizers.SGD(0.01, 0.9), x, y)
