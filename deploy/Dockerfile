# From the top of the repository: docker build -f deploy/Dockerfile -t gaprof .
FROM golang:1.26 AS build
ENV CGO_ENABLED=0
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /out/gaprof ./cmd/gaprof
RUN deploy/notices.sh ./cmd/gaprof /out/licenses/gaprof

FROM build AS build-shop
RUN /out/gaprof build -o /out/shop ./examples/shop
RUN deploy/notices.sh ./examples/shop /out/licenses/shop

# The example app with the agent, for docker-compose.yml.
FROM alpine:3.22 AS shop
COPY --from=build-shop /out/shop /usr/local/bin/shop
COPY --from=build-shop /out/licenses/shop /usr/share/licenses/shop
USER 65532:65532
ENTRYPOINT ["shop"]

# Alpine has the shell that a campaign's `reset` needs, and root certificates.
FROM alpine:3.22 AS gaprof
COPY --from=build /out/gaprof /usr/local/bin/gaprof
COPY --from=build /out/licenses/gaprof /usr/share/licenses/gaprof
RUN mkdir /data && chown 65532:65532 /data
USER 65532:65532
WORKDIR /data
EXPOSE 8070
ENTRYPOINT ["gaprof"]
CMD ["serve", "--addr", "0.0.0.0:8070"]
