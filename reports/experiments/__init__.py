"""Designs experiments, analyses their measurements and writes their reports. It uses no database."""
