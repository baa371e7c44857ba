FROM python:3.11-slim-bookworm

# Add what your own compiler needs to build, or the packages of the llvm and radv toolchains.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git glslc spirv-tools strace \
    && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[search,gitlab,github,gitea]' && rm -rf /source

# The project is mounted from the host, and the services may run under its owner's id.
RUN useradd --uid 1000 --create-home shaderdelta \
    && install -d -m 1777 /cache \
    && git config --system --add safe.directory '*'
USER 1000
ENV SHADERDELTA_CACHE_DIR=/cache
WORKDIR /project
