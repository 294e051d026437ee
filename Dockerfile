FROM python:3.11-slim AS build
# torch's CPU build, a tenth the size. For a GPU, pass https://pypi.org/simple, whose build has CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1
RUN python -m venv /opt/cara
WORKDIR /source
COPY constraints.txt .
RUN /opt/cara/bin/pip install --no-deps --index-url "$TORCH_INDEX" -c constraints.txt torch
COPY pyproject.toml README.md ./
COPY app app
COPY cara_client cara_client
COPY migrations migrations
COPY ml ml
# `text` adds what CARA_TEXT_MODEL needs.
ARG EXTRAS=
RUN /opt/cara/bin/pip install -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
# For a GPU, pass "gcc libc6-dev": Triton, which torch's own kernels use too, compiles its launchers as it runs.
ARG SYSTEM_PACKAGES=
RUN if [ -n "$SYSTEM_PACKAGES" ]; then \
        apt-get update && apt-get install -y --no-install-recommends $SYSTEM_PACKAGES && rm -rf /var/lib/apt/lists/*; \
    fi
RUN useradd --uid 10001 --create-home --home-dir /data cara
COPY --from=build /opt/cara /opt/cara
ENV PATH=/opt/cara/bin:$PATH CARA_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=6s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
CMD ["cara", "serve", "--host", "0.0.0.0"]
