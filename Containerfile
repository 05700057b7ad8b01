# podman build -t berth .                      The program alone, for Kubernetes.
# podman build -t berth --target openstack .   Debian with the package, for PostgreSQL and MariaDB.
ARG BASE=debian:12-slim

FROM $BASE AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
COPY . .
RUN make release && mkdir /release && tar -xf build/release/*.tar.gz -C /release --strip-components=1

FROM $BASE AS openstack
RUN --mount=type=bind,from=build,source=/src/build/release,target=/release \
    apt-get update && apt-get install -y --no-install-recommends /release/berth_*.deb && \
    rm -rf /var/lib/apt/lists/*
USER 65532:65532
ENTRYPOINT ["berth"]

FROM scratch
COPY --from=build /release/berth /usr/bin/
COPY --from=build /release/LICENSE /release/LINKED.txt /usr/share/doc/berth/
COPY --from=build /release/licences /usr/share/doc/berth/licences
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# For the names of the files in a zip archive.
COPY --from=build /usr/lib/locale/C.utf8/LC_CTYPE /usr/lib/locale/C.utf8/
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["berth"]
