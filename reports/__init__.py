"""Reads logs, compares measurements and renders reports. It uses no database."""
