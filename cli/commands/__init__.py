"""One module for each command, which parses its flags, calls a use case and prints the result."""
