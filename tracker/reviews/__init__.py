"""Reviews of patches, and the explanations of how two runs differ."""
