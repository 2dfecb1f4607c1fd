"""An NVIDIA GPU: the device itself, the driver calls under it, and what NVML says of it."""
