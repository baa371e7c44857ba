"""Defines the errors that end a compile without code. Users see their messages unchanged."""


class CompileError(Exception):
    """The shader is malformed, or the compiler broke it."""

    status = "failed"


class UnsupportedError(CompileError):
    """The shader may be valid, but needs a feature or a size that this compiler lacks."""

    status = "unsupported"


class InvalidIRError(CompileError):
    """The validator found a broken invariant."""


class ConfigurationError(Exception):
    """A pipeline file or a knob value is wrong, so no shader can be compiled."""
