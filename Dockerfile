FROM rust:1.95-slim-trixie AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY .sqlx .sqlx
COPY migrations migrations
COPY crates crates
COPY src src
# The caches are not part of the layer, so the binary is copied out of them.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin askd && cp target/release/askd /askd

# The build stage's glibc, and CA certificates for a database behind TLS. There is no shell, and no
# PostgreSQL: the container needs DATABASE_URL.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /askd /usr/local/bin/askd
# Numeric, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
ENV ASKD_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=40s --retries=3 CMD ["/usr/local/bin/askd", "health"]
ENTRYPOINT ["/usr/local/bin/askd"]
CMD ["serve"]
