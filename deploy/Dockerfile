# From the repository's root:
#   docker build -f deploy/Dockerfile -t deadpan .
#   docker build -f deploy/Dockerfile -t deadpan:cuda --build-arg FLAVOUR=cuda .
ARG FLAVOUR=cpu

FROM python:3.12-slim AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY constraints.txt /constraints.txt

FROM base AS cpu
RUN pip install -c /constraints.txt --index-url https://download.pytorch.org/whl/cpu --no-deps torch

# The usual build of torch brings CUDA's libraries with it. The host brings only the driver.
FROM base AS cuda
RUN pip install -c /constraints.txt torch
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM ${FLAVOUR}
RUN --mount=target=/source pip install -c /constraints.txt '/source[accurate]' \
    && useradd --uid 10001 --create-home deadpan
USER 10001
WORKDIR /home/deadpan
ENV DEADPAN_METRICS_HOST=0.0.0.0 DEADPAN_METRICS_PORT=9700 NUMBA_CACHE_DIR=/tmp/numba
EXPOSE 9700
HEALTHCHECK --start-period=60s --interval=15s \
    CMD ["python", "-c", "import os, urllib.request as u; u.urlopen(f'http://127.0.0.1:{os.environ[\"DEADPAN_METRICS_PORT\"]}/readyz', timeout=5)"]
ENTRYPOINT ["deadpan"]
