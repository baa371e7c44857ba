"""The ways in which a compile ends without code. The message is shown to the user as it stands."""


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
