"""Builds the pieces that pages share. Dash and React escape their children, so users' text stays text."""
