# The image that the manifests in deploy/ run:  podman build -t berth .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
COPY . .
RUN make package

FROM debian:12-slim
RUN --mount=type=bind,from=build,source=/src/build,target=/build \
    apt-get update && apt-get install -y --no-install-recommends /build/berth_*.deb && \
    rm -rf /var/lib/apt/lists/*
USER 65532:65532
ENTRYPOINT ["berth"]
