"""`popcorn_pri`: the global through which problems draw sizes, graphs and expert routings.

Argument names are PopcornBench's, because problems pass some of them by keyword.
"""

import torch
from torch import Tensor

from harness.problem.draws import Draws

_DEGREE_SPREAD = 8
_HEAD_COUNTS = (4, 8, 16)
_HEAD_SIZES = (16, 32, 64)


class Popcorn(Draws):
    def make_csr_graph(
        self,
        num_nodes_default: int,
        avg_degree_default: int,
        feat_dim_default: int,
        *,
        jitter_nodes: bool = True,
        jitter_feat: bool = True,
        mode: str | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Row pointers, column indices and node features."""
        nodes, width = num_nodes_default, feat_dim_default
        nodes = self._size(nodes, "num_nodes", mode) if jitter_nodes else nodes
        width = self._size(width, "feat_dim", mode, align=8) if jitter_feat else width
        return *self._graph(nodes, avg_degree_default), torch.randn(nodes, width)

    def make_csr_graph_with_edge_weights(
        self,
        num_nodes_default: int,
        avg_degree_default: int,
        feat_dim_default: int,
        *,
        mode: str | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Row pointers, column indices, a value for each edge, and node features."""
        sizes = num_nodes_default, avg_degree_default, feat_dim_default
        rows, columns, features = self.make_csr_graph(*sizes, mode=mode)
        return rows, columns, torch.randn(len(columns)), features

    make_csr_fused_attention_value_graph = make_csr_graph_with_edge_weights

    def make_csr_degree_normalized_graph(
        self,
        num_nodes_default: int,
        avg_degree_default: int,
        feat_dim_default: int,
        *,
        mode: str | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Row pointers, column indices, node features, and each node's in-degree plus one."""
        sizes = num_nodes_default, avg_degree_default, feat_dim_default
        rows, columns, features = self.make_csr_graph(*sizes, mode=mode)
        return rows, columns, features, columns.bincount(minlength=len(features)) + 1.0

    def make_csr_multihead_spmm_graph(
        self,
        num_nodes_default: int,
        avg_degree_default: int,
        num_heads_default: int,
        head_dim_default: int,
        *,
        mode: str | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Row pointers, column indices, weights by edge and head, features by node and head."""
        nodes = self._size(num_nodes_default, "num_nodes", mode)
        heads = self._nearby(num_heads_default, _HEAD_COUNTS, within=8)
        width = self._nearby(head_dim_default, _HEAD_SIZES, within=32)
        rows, columns = self._graph(nodes, avg_degree_default)
        return rows, columns, torch.randn(len(columns), heads), torch.randn(nodes, heads, width)

    def make_csr_scalar_edge_scores(
        self, num_nodes_default: int, avg_degree_default: int, *, mode: str | None = None
    ) -> tuple[Tensor, Tensor]:
        """Row pointers and a score for each edge."""
        nodes = self._size(num_nodes_default, "num_nodes", mode)
        rows, columns = self._graph(nodes, avg_degree_default)
        return rows, torch.randn(len(columns))

    def make_csr_multihead_edge_scores(
        self,
        num_nodes_default: int,
        avg_degree_default: int,
        num_heads_default: int,
        *,
        mode: str | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Row pointers and scores by edge and head."""
        rows, scores = self.make_csr_scalar_edge_scores(
            num_nodes_default, avg_degree_default, mode=mode
        )
        heads = self._nearby(num_heads_default, _HEAD_COUNTS, within=8)
        return rows, torch.randn(len(scores), heads)

    def moe_dispatch_inputs(
        self,
        num_tokens_default: int,
        hidden_dim_default: int,
        num_experts_default: int,
        *,
        mode: str | None = None,
    ) -> list[Tensor]:
        """Token features, each token's expert, its slot there, and where each expert starts."""
        tokens, width = self._tokens(num_tokens_default, hidden_dim_default, mode)
        experts = self.trial_dim(num_experts_default, "num_experts", mode=mode, minimum=2)
        experts = max(2, min(experts, tokens))
        chosen = torch.randint(experts, (tokens,))
        starts = _offsets(chosen.bincount(minlength=experts))
        slots = chosen.argsort(stable=True).argsort() - starts[chosen]
        return [torch.randn(tokens, width), chosen.int(), slots.int(), starts]

    def moe_combine_inputs(
        self,
        num_tokens_default: int,
        hidden_dim_default: int,
        fanout_default: int,
        *,
        mode: str | None = None,
    ) -> list[Tensor | int]:
        """Experts' outputs, the token that each goes to, their gates, and the token count."""
        tokens, width = self._tokens(num_tokens_default, hidden_dim_default, mode)
        fanout = self.trial_dim(fanout_default, "fanout", mode=mode)
        targets = torch.randint(tokens, (tokens * fanout,), dtype=torch.int32)
        gates = torch.randn(tokens, fanout).softmax(dim=1).flatten()
        return [torch.randn(tokens * fanout, width), targets, gates, tokens]

    def _size(self, center: int, name: str, mode: str | None, align: int = 1) -> int:
        if mode is None:
            return self.jitter_int(center, align=align)
        return self.trial_dim(center, name, mode=mode, align=align)

    def _tokens(self, count: int, width: int, mode: str | None) -> tuple[int, int]:
        return self._size(count, "num_tokens", mode, 64), self._size(width, "hidden_dim", mode, 16)

    def _nearby(self, center: int, usual: tuple[int, ...], within: int) -> int:
        if self.shapes == "nominal":
            return center
        near = [size for size in usual if abs(size - center) <= within] or list(usual)
        return near[self.trial_int(0, len(near) - 1)]

    def _graph(self, nodes: int, degree: int) -> tuple[Tensor, Tensor]:
        low, high = max(1, degree - _DEGREE_SPREAD), degree + _DEGREE_SPREAD
        if self.shapes == "nominal":
            # The same degrees in a new order, so that every timed call has as many edges.
            degrees = low + torch.randperm(nodes) % (high - low + 1)
        else:
            degrees = torch.randint(low, high + 1, (nodes,))
        rows = _offsets(degrees)
        return rows, torch.randint(nodes, (int(rows[-1]),), dtype=torch.int32)


def _offsets(counts: Tensor) -> Tensor:
    return torch.cat([counts.new_zeros(1), counts.cumsum(0)]).int()
