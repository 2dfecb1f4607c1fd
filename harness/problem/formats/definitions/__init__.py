"""SOL-ExecBench and FlashInfer-Bench, which share one schema: definitions, workloads, solutions."""
