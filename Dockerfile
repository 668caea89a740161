# Any Debian image with Python 3.11 or later and pip will do.
ARG BASE=python:3.12-slim-bookworm

FROM ${BASE} AS build
COPY . /source
RUN python3 -m venv --without-pip /opt/foureyes \
 && python3 -m pip --python /opt/foureyes/bin/python install --no-cache-dir \
    -c /source/constraints.txt /source

FROM ${BASE}
RUN command -v git || (apt-get update \
 && apt-get install -y --no-install-recommends git ca-certificates \
 && rm -rf /var/lib/apt/lists/*)
# Made here, so that new volumes take this owner.
RUN echo foureyes:x:10001:10001::/var/lib/foureyes:/bin/sh >>/etc/passwd \
 && echo foureyes:x:10001: >>/etc/group \
 && install -d -o foureyes -g foureyes -m 700 /var/lib/foureyes
COPY --from=build /opt/foureyes /opt/foureyes

ENV PATH=/opt/foureyes/bin:$PATH \
    FOUREYES_DATA_DIR=/var/lib/foureyes \
    FOUREYES_HOST=0.0.0.0
USER 10001
WORKDIR /var/lib/foureyes
VOLUME /var/lib/foureyes
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python3", "-c", \
    "import http.client, os; app = http.client.HTTPConnection('127.0.0.1', int(os.getenv('FOUREYES_PORT', 3000))); app.request('GET', '/healthz'); raise SystemExit(app.getresponse().status != 200)"]
ENTRYPOINT ["foureyes"]
CMD ["serve"]
