"""The answers to a reviewer's questions about a patch, and how they are written out."""
