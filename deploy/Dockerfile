# From the top of the repository: docker build -f deploy/Dockerfile -t streamnb .

FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY streamnb streamnb
RUN python -m venv /opt/streamnb \
 && /opt/streamnb/bin/pip install --no-cache-dir -c constraints.txt '.[aws,embed,fast,parquet,registry,report]'

# numba's cache is keyed by the CPU and by the path of the source. So compile for any CPU, and
# from outside /src, where Python finds the installed package.
WORKDIR /
RUN NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/opt/streamnb/kernel \
    /opt/streamnb/bin/python -m streamnb.warm_up \
 && chmod -R a+rX /opt/streamnb/kernel

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home --home-dir /tmp streamnb \
 && install -d -o streamnb -g streamnb /var/lib/streamnb
COPY --from=build /opt/streamnb /opt/streamnb
COPY deploy/entrypoint.sh /opt/streamnb/
ENV PATH=/opt/streamnb/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    NUMBA_CACHE_DIR=/tmp/kernel \
    STREAMNB_STATE__DIR=/var/lib/streamnb/state \
    STREAMNB_HTTP__LISTEN=0.0.0.0:9464 \
    STREAMNB_API__LISTEN=0.0.0.0:8080
USER 10001:10001
WORKDIR /etc/streamnb
VOLUME /var/lib/streamnb
EXPOSE 8080 9464
ENTRYPOINT ["sh", "/opt/streamnb/entrypoint.sh"]
CMD ["serve"]
