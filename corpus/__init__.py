"""The bundled shaders, and finding shaders in folders."""
