"""One adapter for each kind of compiler."""
