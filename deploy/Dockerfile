# From the repository's root:
#   docker build -f deploy/Dockerfile -t deadpan .
#   docker build -f deploy/Dockerfile -t deadpan:cuda --build-arg FLAVOUR=cuda .
# BASE can be any image like Debian that has Python 3.11 to 3.13, with its venv module.
ARG BASE=docker.io/library/python:3.12-slim
FROM ${BASE}

# A virtual environment, because Debian's own Python lets pip install nowhere else.
RUN useradd --uid 10001 --create-home deadpan && python3 -m venv /opt/deadpan
ENV PATH=/opt/deadpan/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY constraints.txt /constraints.txt

# The usual build of torch brings CUDA's libraries with it. The host brings only the driver.
ARG FLAVOUR=cpu
RUN case "$FLAVOUR" in \
    cpu) pip install -c /constraints.txt --index-url https://download.pytorch.org/whl/cpu --no-deps torch ;; \
    cuda) pip install -c /constraints.txt torch ;; \
    *) echo "FLAVOUR must be cpu or cuda." >&2; exit 1 ;; \
    esac
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

RUN --mount=type=bind,target=/source pip install -c /constraints.txt '/source[accurate]'
USER 10001
WORKDIR /home/deadpan
ENV DEADPAN_METRICS_HOST=0.0.0.0 DEADPAN_METRICS_PORT=9700 NUMBA_CACHE_DIR=/tmp/numba
EXPOSE 9700
HEALTHCHECK --start-period=60s --interval=15s \
    CMD ["python", "-c", "import os, urllib.request as u; u.urlopen(f'http://127.0.0.1:{os.environ[\"DEADPAN_METRICS_PORT\"]}/readyz', timeout=5)"]
ENTRYPOINT ["deadpan"]
