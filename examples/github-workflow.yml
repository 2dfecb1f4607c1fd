# Copy to .github/workflows/ in a repository that has problems/ and solutions/, and set the
# repository variable KERNEL_HARNESS_GIT to the git URL of kernel-harness.
name: kernels
on: [push, pull_request]
permissions:
  contents: read

jobs:
  gate:
    # This runner has no GPU, so C++ solutions are judged and CUDA ones only compiled.
    # On a runner with one, take --allow-unrun away and add --min-speedup.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install kernel-harness and nvcc
        env:
          SOURCE: ${{ vars.KERNEL_HARNESS_GIT }}
        run: pip install "git+$SOURCE" "cuda-toolkit[nvcc,cccl,cudart]==13.0.*"

      # Entries are keyed by content and toolchain, so an older cache is always safe to restore.
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cache/kernel-harness
          key: kernel-harness-${{ github.sha }}
          restore-keys: kernel-harness-

      - name: Gate
        run: >-
          kernel-harness gate problems --config ci --allow-unrun --out run
          --junit run/junit.xml --summary "$GITHUB_STEP_SUMMARY"

      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: ~/.cache/kernel-harness
          key: kernel-harness-${{ github.sha }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: kernel-run
          path: run
