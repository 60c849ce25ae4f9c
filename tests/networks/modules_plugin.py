"""A user's own modules."""

from benchgrid import torch_model


@torch_model(grid={"batch": [4]}, phases=["forward", "train_step"])
class Small:
    def model(self):
        from torch import nn

        return nn.Sequential(nn.Linear(6, 9), nn.BatchNorm1d(9), nn.Dropout(), nn.Linear(9, 3))

    def inputs(self, rng, batch):
        return rng.standard_normal((batch, 6)), rng.randint(3, size=batch)

    def run(self, model, x, labels):
        return model(x)

    def loss(self, output, x, labels):
        import torch

        return torch.nn.functional.cross_entropy(output, labels)


@torch_model(grid={"batch": [4]})
class Branching(Small):
    def run(self, model, x, labels):
        return model(x) if x.sum() > 0 else -model(x)


@torch_model(grid={"batch": [4]})
class Random(Small):
    def run(self, model, x, labels):
        return model(x) + x.new_empty(3).normal_()


@torch_model(grid={"batch": [2]}, phases=["forward", "train_step"])
class Pretrained:
    def model(self):
        from transformers import AutoModel

        return AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")

    def inputs(self, rng, batch):
        return {
            "input_ids": rng.randint(1000, 9000, (batch, 8)),
            "attention_mask": [[1] * 8] * batch,
        }
