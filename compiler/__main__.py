"""Starts the compiler as a child process."""

from .fingerprints import own_sources

if __name__ == "__main__":
    own_sources()  # Before they are imported, so that an edit in between is noticed.
    from .server import serve

    serve()
