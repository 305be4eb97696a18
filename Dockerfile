FROM rust:1.95-bookworm AS build
RUN rustup target add wasm32-wasip2
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates chromium chromium-sandbox fonts-liberation fonts-noto-cjk tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home scrapehost
COPY --from=build /src/target/release/host /usr/local/bin/host
USER scrapehost
ENV SCRAPEHOST_HOME=/home/scrapehost
EXPOSE 8000
# Chromium's children need an init process to reap them.
ENTRYPOINT ["tini", "--", "host"]
CMD ["mcp"]
