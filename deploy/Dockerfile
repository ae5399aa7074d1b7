# From the project's root:
#   docker build -f deploy/Dockerfile --target site -t wardlink-site .
#   docker build -f deploy/Dockerfile --target site --build-arg FLAVOUR=cuda -t wardlink-site-cuda .
#   docker build -f deploy/Dockerfile --target coordinator -t wardlink-coordinator .
ARG BASE=python:3.11-slim-bookworm
ARG FLAVOUR=cpu

FROM ${BASE} AS source
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY wardlink wardlink
COPY common common
COPY client client
COPY server server
COPY simulations simulations
COPY deploy/bundle.py deploy/

FROM source AS bundle-cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python deploy/bundle.py /bundle --torch-index "$TORCH_INDEX"

# torch's usual wheels bring the CUDA libraries, so the host needs only NVIDIA's driver and container toolkit.
FROM source AS bundle-cuda
RUN python deploy/bundle.py /bundle

FROM bundle-${FLAVOUR} AS bundle

FROM ${BASE} AS installed
RUN apt-get update && apt-get install --yes --no-install-recommends tini && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /var/lib/wardlink wardlink \
    && install -d -o wardlink -g wardlink -m 700 /var/lib/wardlink
RUN --mount=from=bundle,source=/bundle,target=/bundle \
    python -m venv /opt/wardlink \
    && /opt/wardlink/bin/pip install --no-cache-dir --require-hashes -r /bundle/requirements.txt \
    && cp /bundle/sbom.cdx.json /opt/wardlink/
ENV PATH=/opt/wardlink/bin:$PATH HOME=/var/lib/wardlink NUMBA_CACHE_DIR=/var/lib/wardlink/.cache/numba
USER 10001:10001
WORKDIR /var/lib/wardlink
VOLUME /var/lib/wardlink
ENTRYPOINT ["tini", "--", "wardlink"]

FROM installed AS coordinator
EXPOSE 8443
HEALTHCHECK --interval=60s --timeout=30s --start-period=60s CMD ["wardlink", "server", "status", "fed"]
CMD ["server", "start", "fed", "--listen", "0.0.0.0", "--port", "8443"]

FROM installed AS site
HEALTHCHECK --interval=60s --timeout=30s --start-period=60s CMD ["wardlink", "site", "status", "site"]
CMD ["site", "start", "site"]
