"""Builds and runs other people's patches under bubblewrap.

The whole adapter runs inside, and so does the builder. So nothing outside opens a file that a patch could have written
or replaced with a link, and a toolchain needs no code of its own for this.
"""
