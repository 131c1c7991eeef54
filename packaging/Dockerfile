# From the top of the repository: docker build -f packaging/Dockerfile -t doyen .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/usr/bin/doyen ./cmd/doyen
RUN mkdir /state

# There is no shell here, so no --check or --on-change. For those, or to run a command, copy
# /usr/bin/doyen into your own image.
FROM scratch
COPY --from=build /out /
COPY --from=build --chown=65532:65532 /state /var/lib/doyen
USER 65532:65532
EXPOSE 7420/udp 7421/tcp
ENTRYPOINT ["/usr/bin/doyen"]
CMD ["run"]
