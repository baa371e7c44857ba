"""Finds what differs between two versions of one program: its code, its passes and its cycles."""
