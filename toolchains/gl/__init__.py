"""Compiles and links GLSL on one of Mesa's Gallium drivers, with no GPU."""
