"""LLVM IR to AMDGPU code, through LLVM's own `opt` and `llc`."""
