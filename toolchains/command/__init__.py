"""The `command` toolchain: any compiler, run by the project's own shell commands. See docs/own-compiler.md."""
