# One machine, on SQLite. Settings go in .env; see docs/operators.md.
services:
  foureyes:
    build: .
    restart: unless-stopped
    init: true
    env_file:
      - path: .env
        required: false
    environment:
      FOUREYES_HOST: 0.0.0.0
      FOUREYES_PORT: ${FOUREYES_PORT:-3000}
      FOUREYES_DATA_DIR: /var/lib/foureyes
    ports:
      - 127.0.0.1:${FOUREYES_PORT:-3000}:${FOUREYES_PORT:-3000}
    volumes:
      - data:/var/lib/foureyes
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    # The group that owns the socket: `stat -c %g /var/run/docker.sock`. Docker Desktop's is 0.
    group_add:
      - ${DOCKER_GID:-0}
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than FOUREYES_DRAIN_SECONDS.
    stop_grace_period: 45s

volumes:
  data:
