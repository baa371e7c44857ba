"""Log readers, comparison maths and text renderers. No database."""
