"""Starts the compiler as a child process. The order of the imports matters."""

from .sources import own_sources

if __name__ == "__main__":
    own_sources()  # Before they are imported, so that an edit in between is noticed.

    from .dependencies import back_end_modules, early_modules, watch_defaults

    watch_defaults()
    back_end_modules()
    early_modules()

    from .server import serve

    serve()
