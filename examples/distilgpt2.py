"""A Hugging Face model, three ways: eager, torch.compile and ONNX Runtime."""

from benchgrid import torch_model


@torch_model(grid={"batch": [1, 8], "length": [32]}, name="distilgpt2")
class DistilGpt2:
    """The logits of the next token, from the pretrained distilgpt2."""

    def model(self):
        from transformers import AutoModelForCausalLM  # not at the top: the planner lacks it

        return AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")

    def inputs(self, rng, batch, length):
        return rng.randint(50257, size=(batch, length))

    def run(self, model, tokens):
        return model(tokens, use_cache=False, logits_to_keep=1).logits
