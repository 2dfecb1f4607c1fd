"""Trains a language model with TRL's GRPO, on rewards for the kernels that it writes.

    pip install trl
    python examples/grpo.py [--model NAME] [--tokens N] [--steps N]

Set KERNEL_HARNESS_URL to judge on a server. With no --model it trains a toy on the CPU. Each of the
toy's words is a whole answer, and it learns to say the one that is rewarded.
"""

import argparse

import torch
from datasets import Dataset
from tokenizers import Tokenizer, models
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast, set_seed
from trl import GRPOConfig, GRPOTrainer

import harness.reward

PROBLEM = """\
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return x * x + x

def get_inputs():
    return [torch.randn(512, 512)]

def get_init_inputs():
    return []
"""
PROMPT = f"{PROBLEM}\nWrite ModelNew, which computes the same with a kernel of its own.\n"
ANSWER = '''One pass over memory is enough.
```python
import torch
from torch.utils.cpp_extension import load_inline

fused = load_inline("fused", """
torch::Tensor run(torch::Tensor x) {
  auto y = torch::empty_like(x);
  const float* in = x.data_ptr<float>();
  float* out = y.data_ptr<float>();
  for (int64_t i = 0, n = x.numel(); i < n; ++i) out[i] = in[i] * in[i] + in[i];
  return y;
}""", functions=["run"], extra_cflags=["-O3"])

class ModelNew(torch.nn.Module):
    def forward(self, x):
        return fused.run(x.cpu()).to(x.device)
```'''


def toy():
    wrong = ANSWER.replace("fused.run(x.cpu())", "fused.run(-x.cpu())")
    unused = ANSWER.replace("fused.run(x.cpu())", "(x * x + x)")
    words = {word: number for number, word in enumerate(["<end>", "?", ANSWER, wrong, unused])}
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel(words, unk_token="?")),
        eos_token="<end>",
        pad_token="<end>",
        clean_up_tokenization_spaces=False,
    )
    sizes = {"vocab_size": len(words), "n_embd": 16, "n_layer": 1, "n_head": 1}
    return GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)), tokenizer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a name on the Hugging Face Hub, or a folder")
    parser.add_argument("--tokens", type=int, default=4096, help="the longest answer of --model")
    parser.add_argument("--steps", type=int, default=8)
    options = parser.parse_args()
    set_seed(0)
    on_gpu = bool(options.model) and torch.cuda.is_available()
    model, tokenizer = (options.model, None) if options.model else toy()
    GRPOTrainer(
        model=model,
        processing_class=tokenizer,
        reward_funcs=harness.reward.trl_reward,
        train_dataset=Dataset.from_list([{"prompt": PROMPT, "problem": PROBLEM}]),
        args=GRPOConfig(
            output_dir="results/grpo",
            max_steps=options.steps,
            max_completion_length=options.tokens if options.model else 1,
            learning_rate=1e-6 if options.model else 0.03,
            num_generations=8,
            per_device_train_batch_size=8,
            use_cpu=not on_gpu,
            bf16=on_gpu,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
        ),
    ).train()


if __name__ == "__main__":
    main()
