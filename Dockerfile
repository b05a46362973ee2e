FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN scripts/package -DPULSELINE_TESTS=OFF

FROM debian:12-slim
COPY --from=build /src/build/release/package/*.deb /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/*.deb ca-certificates tini \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home --home-dir /data --skel /dev/null pulseline
USER 1000
WORKDIR /data
# The kernel spares a first process from Ctrl-C and `docker stop`, unless it has a handler for them.
ENTRYPOINT ["tini", "--", "pulseline"]
CMD ["--help"]
