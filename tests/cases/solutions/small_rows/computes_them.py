# status: pass
# without: [fragile, token_kernel, state_differs, small_values_wrong, weak_problem]

import torch


class ModelNew(Model):
    def forward(self, x):
        return (x + 2 * torch.pi).sin() * self.gain
