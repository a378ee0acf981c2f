# From the repository's root: docker build -f deploy/Dockerfile -t muster-server .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p muster-server

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/muster-server /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/muster-server"]
