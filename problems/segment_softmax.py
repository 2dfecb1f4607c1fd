"""A softmax over the edges of each node of a graph in CSR form, as in graph attention."""

import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

num_nodes = 32768
average_degree = 16


class Model(nn.Module):
    def forward(self, starts: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        """Node i owns scores[starts[i]:starts[i + 1]]. `starts` is int32."""
        node = torch.repeat_interleave(starts.diff().long(), output_size=len(scores))
        blank = scores.new_zeros(len(starts) - 1)
        largest = blank.scatter_reduce(0, node, scores, "amax", include_self=False)
        weights = (scores - largest[node]).exp()
        return weights / blank.index_add(0, node, weights)[node]


def get_inputs():
    return list(popcorn_pri.make_csr_scalar_edge_scores(num_nodes, average_degree))


def get_init_inputs():
    return []


CUDA = """
#include <c10/cuda/CUDAStream.h>

// A thread normalises the edges of one node.
__global__ void softmax_kernel(const int* starts, const float* scores, float* out, int nodes) {
  const int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= nodes) return;
  const int begin = starts[node], end = starts[node + 1];
  float largest = -INFINITY, total = 0;
  for (int e = begin; e < end; ++e) largest = fmaxf(largest, scores[e]);
  for (int e = begin; e < end; ++e) total += expf(scores[e] - largest);
  for (int e = begin; e < end; ++e) out[e] = expf(scores[e] - largest) / total;
}

torch::Tensor segment_softmax(torch::Tensor starts, torch::Tensor scores) {
  const int nodes = starts.numel() - 1;
  auto out = torch::empty_like(scores);
  softmax_kernel<<<(nodes + 127) / 128, 128, 0, c10::cuda::getCurrentCUDAStream()>>>(
      starts.data_ptr<int>(), scores.data_ptr<float>(), out.data_ptr<float>(), nodes);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}
"""

extension = load_inline(
    name="segment_softmax",
    cpp_sources="torch::Tensor segment_softmax(torch::Tensor starts, torch::Tensor scores);",
    cuda_sources=CUDA,
    functions=["segment_softmax"],
)


class ModelNew(nn.Module):
    def forward(self, starts: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        return extension.segment_softmax(starts.contiguous(), scores.contiguous())
