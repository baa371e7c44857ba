"""Decides who may read and write, directly or through a proxy."""
