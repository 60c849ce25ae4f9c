"""A plugin: PyTorch, making in each network the mistake that the axis `fault` names."""

import dataclasses
from types import SimpleNamespace

from tiny_networks import NETWORKS

from benchgrid import backend, network
from benchgrid.workloads.networks.mnist_mlp import mnist_mlp
from benchgrid.workloads.networks.resnet import resnet

BASES = {**NETWORKS, "mnist_mlp": lambda: mnist_mlp(30, {}), "resnet": lambda: resnet({})}


def module_of(model, kind):
    return next(one for one in model.module.modules() if type(one).__name__ == kind)


def setting(kind, **values):
    return lambda model: vars(module_of(model, kind)).update(values)


def option(**values):
    return lambda model: model.optimiser.param_groups[0].update(values)


def swap_gates(model):
    for name, tensor in model.tensors.items():
        if name.startswith("lstm1."):
            i, f, _, _ = tensor.data.chunk(4)
            tensor.data[: 2 * len(i)] = tensor.new_tensor(f.tolist() + i.tolist())


def pad_on_one_side(model):
    from torch.nn.functional import pad

    conv = module_of(model, "Conv2d")
    conv.padding = (0, 0)
    conv.register_forward_pre_hook(lambda _, x: pad(x[0], (0, 2, 0, 2)))


def pool_over_zeros(model):
    from torch.nn.functional import pad

    pool = next(one for one in model.module.modules() if getattr(one, "padding", 0) == 1)
    pool.padding = 0
    pool.register_forward_pre_hook(lambda _, x: pad(x[0], (1, 1, 1, 1)))


def shift_pool(model):
    module_of(model, "AvgPool2d").register_forward_pre_hook(lambda _, x: x[0][..., 1:])


def flatten_channels_last(model):
    module_of(model, "Flatten").register_forward_pre_hook(lambda _, x: x[0].permute(0, 2, 3, 1))


def zero_a_gradient(model):
    model.trained[1].register_hook(lambda gradient: 0 * gradient)


def skip_update(model):
    model.optimiser.step = lambda: None


def keep_old_gradients(model):
    model.optimiser.zero_grad = lambda: None


def round_to_half(model):
    module_of(model, "Linear").register_forward_hook(lambda *call: call[-1].half().float())


def train_second_bias(model):
    module_of(model, "LSTM").bias_hh_l0.requires_grad_()


def forget_to_restore(model):
    model.restore = lambda: None


def stop_updating(model):
    def restore(honest=model.restore):
        honest()
        skip_update(model)

    model.restore = restore


def halve_the_epoch(model):
    epoch = model.epoch
    model.epoch = lambda training, held_out: epoch([a[:10] for a in training], held_out)


def choose_other_ids(model):
    def translate(x, honest=model.translate):
        call = honest(x)
        return dataclasses.replace(call, run=lambda: (call.run()[0].roll(1, 0), call.run()[1]))

    model.translate = translate


def hiding_gradients(fault=None):
    """As a compiled step does, so that only the weights and Adam's moments can be checked."""

    def plant(model):
        model.gradient = lambda weight: None
        model.first_moment = lambda weight: model.backend.fetch(
            model.optimiser.state[model.tensors[weight.name]]["exp_avg"]
        )
        if fault:
            fault(model)

    return plant


# Name -> (network, phase, what plants the fault, part of the reason; or None for an honest cell).
FAULTS = {
    "swapped gates": ("lstm", "forward", swap_gates, "the output is off"),
    "one-sided padding": ("conv", "forward", pad_on_one_side, "the output is off"),
    "pool padded with zeros": ("max_pool", "forward", pool_over_zeros, "the output is off"),
    "shifted pool": ("average_pool", "forward", shift_pool, "the output is off"),
    "flatten order": ("conv", "forward", flatten_channels_last, "the output is off"),
    "LRN over the mean": ("lrn", "forward", setting("LocalResponseNorm", alpha=1), "output is off"),
    "half precision": ("dense", "train_step", round_to_half, "the output is off"),
    "batch norm decay": ("batch_norm", "train_step", setting("BatchNorm2d", momentum=0.7), ".mean"),
    "missing gradient": ("dense", "train_step", zero_a_gradient, "gradient of dense1.bias"),
    "missing in backward": ("conv", "backward", zero_a_gradient, "gradient of conv1.bias"),
    "missing in a deep net": ("resnet", "train_step", zero_a_gradient, "gradient of batchnorm"),
    "missing and hidden": ("dense", "train_step", hiding_gradients(zero_a_gradient), "change of"),
    "skipped update": ("dense", "train_step", skip_update, "the change of"),
    "skipped and hidden": ("dense", "train_step", hiding_gradients(skip_update), "the change of"),
    "gradients that add up": ("dense", "train_step", keep_old_gradients, "the change of"),
    "no momentum": ("mnist_mlp", "train_step", option(momentum=0), "the change of"),
    "another rate": ("mnist_mlp", "train_step", option(lr=0.0101), "the change of"),
    "deep net's momentum": (
        "resnet",
        "train_step",
        hiding_gradients(option(momentum=0.85)),
        "moved",
    ),
    "Adam's beta2": ("encoder_decoder", "train_step", option(betas=(0.9, 0.99)), "Adam("),
    "Adam's epsilon": (
        "encoder_decoder",
        "train_step",
        hiding_gradients(option(eps=1e-6)),
        "Adam(",
    ),
    "second bias": ("lstm", "forward", train_second_bias, "parameters"),
    "drifting weights": ("dense", "train_step", forget_to_restore, "after the timing"),
    "updates that stop": ("dense", "train_step", stop_updating, "after the timing"),
    "half an epoch": ("dense", "epoch", halve_the_epoch, "is off"),
    "other ids": ("encoder_decoder", "translate", choose_other_ids, "below the likeliest"),
    "none": ("mnist_mlp", "train_step", lambda model: None, None),
    "none, but hidden": ("encoder_decoder", "train_step", hiding_gradients(), None),
}


@network(
    grid={"fault": list(FAULTS), "batch": [5]},
    phases=["forward", "train_step", "backward", "epoch", "translate"],
)
def faulty(fault):
    base, _, plant, _ = FAULTS[fault]
    made = BASES[base]()
    made.plant = plant
    return made


@backend("faulty-pytorch")
class FaultyPytorch:
    def __new__(cls, target):
        from benchgrid.backends.pytorch import Pytorch
        from benchgrid.backends.pytorch.network import build

        def build_with_fault(backend, network, weights, batch):
            model = build(backend, network, weights, batch)
            network.plant(model)
            return model

        pytorch = Pytorch(target)
        pytorch.extension = lambda kind: SimpleNamespace(build=build_with_fault)
        return pytorch
