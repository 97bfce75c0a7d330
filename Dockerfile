# `fenlei serve`, with its kernels compiled. See docs/deploying.md.
FROM python:3.11-slim AS base

# Machine code is kept for one kind of processor. Naming a common one lets it serve on other hosts.
FROM base AS amd64
ENV NUMBA_CPU_NAME=x86-64-v3
FROM base AS arm64
ENV NUMBA_CPU_NAME=generic

FROM ${TARGETARCH}
ENV NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/var/cache/fenlei
ARG EXTRAS=serve,onnx
RUN --mount=target=/source \
    pip install --no-cache-dir -c /source/constraints.txt "/source[${EXTRAS}]" \
    && useradd --uid 10001 --create-home fenlei \
    && install -d -o fenlei "${NUMBA_CACHE_DIR}"

USER 10001
RUN --mount=target=/source python /source/tools/compile_kernels.py /source/tests/inference/golden

EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["fenlei", "serve", "--host", "0.0.0.0"]
CMD ["/models/model.fenlei"]
