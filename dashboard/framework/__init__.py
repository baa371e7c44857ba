"""Turns pages into Dash callbacks: their sections, their forms and their scripts."""
