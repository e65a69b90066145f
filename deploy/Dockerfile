# From the repository's root: docker build --file deploy/Dockerfile --tag yaoyao .

FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir uv \
    && uv venv /opt/yaoyao \
    && uv pip install --no-cache --compile-bytecode --python /opt/yaoyao \
        --constraints requirements.lock '.[postgres,redis,s3]'

FROM python:3.11-slim-bookworm
# The sandbox, with git for its commands, and a font for Chinese charts.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git fontconfig fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home yaoyao \
    && install --directory --owner yaoyao --mode 700 /data
COPY --from=build /opt/yaoyao /opt/yaoyao
ENV PATH="/opt/yaoyao/bin:$PATH" YAOYAO_DATA_DIR=/data
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["yaoyao"]
CMD ["serve", "--host", "0.0.0.0"]
