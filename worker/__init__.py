"""Executes jobs: a local pool and the Celery app, over one function."""
