"""The judge's hold on a solution, which runs in a candidate process. Nothing it says is trusted."""
