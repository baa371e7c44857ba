"""The database: its tables, how runs are laid out in them, and copying and pruning it."""
