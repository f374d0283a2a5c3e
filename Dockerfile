FROM python:3.13-slim AS build
# The build fetches GraphiQL with npm.
RUN apt-get update && apt-get install -y --no-install-recommends npm
WORKDIR /src
COPY . .
RUN python -m venv /opt/kernelgraph \
    && /opt/kernelgraph/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.13-slim
COPY --from=build /opt/kernelgraph /opt/kernelgraph
RUN useradd --uid 10001 --create-home kernelgraph && install -d -o kernelgraph /data
USER 10001
ENV PATH=/opt/kernelgraph/bin:$PATH \
    KERNELGRAPH_DATA_DIR=/data \
    KERNELGRAPH_CACHE_DIR=/data/cache
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=90s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["kernelgraph"]
CMD ["serve", "--host", "0.0.0.0"]
