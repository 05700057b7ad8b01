# From the top of the repository: docker build -f deploy/Dockerfile -t berth .
FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY . /src
RUN make -C /src \
 && mkdir /libraries \
 && ldd /src/build/berth | awk '$3 ~ /^\// {print $3}' | xargs cp -L -t /libraries

FROM debian:12-slim
COPY --from=build /libraries /usr/local/lib
COPY --from=build /src/build/berth /usr/local/bin/berth
RUN ldconfig
USER 65532:65532
ENTRYPOINT ["berth"]
