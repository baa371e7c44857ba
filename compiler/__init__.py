"""The built-in shader compiler. It imports nothing outside this folder."""
