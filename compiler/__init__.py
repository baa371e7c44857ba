"""Compiles shaders for the simulated GPUs. This built-in compiler imports nothing outside its folder."""
