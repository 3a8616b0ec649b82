# Any Debian image with Python 3.14 or newer will do.
ARG BASE_IMAGE=python:3.15-slim

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/fewdim
WORKDIR /source
# The pinned dependencies go first, so that a change to the code does not install them again.
COPY requirements.txt ./
RUN /opt/fewdim/bin/pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY models models
COPY service service
RUN /opt/fewdim/bin/pip install --no-cache-dir --no-deps .

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --home-dir /data --no-create-home fewdim \
    && install --directory --owner fewdim --group fewdim --mode 700 /data
COPY --from=build /opt/fewdim /opt/fewdim
# numba compiles for the machine that it runs on, and keeps the result on the volume.
ENV PATH=/opt/fewdim/bin:$PATH \
    FEWDIM_HOST=0.0.0.0 \
    FEWDIM_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/numba
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('FEWDIM_PORT', 8000))); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["fewdim"]
CMD ["serve"]
