"""Readers that turn SPIR-V and LLVM IR into scalar, structured IR."""
