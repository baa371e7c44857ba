"""Serves the Dash pages and the HTTP API."""
