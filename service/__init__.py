"""The use cases. The command line, the dashboard and the Python API each parse a request, call one, and present it.

Each module covers one area, and is imported only when it is needed. `values` has the types that they return.
"""
