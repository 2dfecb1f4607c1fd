from torch.utils.cpp_extension import load_inline

SOURCE = """
// Computes the elements from `first` up to `past` places beyond the last.
torch::Tensor affine(torch::Tensor x, int first, int past) {
  auto out = torch::empty_like(x);
  for (int64_t i = first; i < x.numel() + past; ++i) {
    out.data_ptr<float>()[i] = 2 * x.data_ptr<float>()[i] + 1;
  }
  return out;
}
"""

extension = load_inline("affine", SOURCE, functions=["affine"])
