# Finds a Docker engine and exports DOCKER_HOST. Sourced by scripts/setup.

# Keep it short: the engine's sockets are below it, and a socket's path is limited.
ENGINE_DIR=${SETUP_ENGINE_DIR:-/var/lib/foureyes-engine}
PRIVATE_HOST=unix://$ENGINE_DIR/docker.sock
ENGINE_START_SECONDS=60

answers() { docker --host "$1" version >/dev/null 2>&1; }
root_on_debian() { [ "$(id -u)" = 0 ] && [ -e /etc/debian_version ]; }

apt_install() {
  say "installing $*"
  apt-get update -qq || say "some package lists could not be refreshed"
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

start_private_engine() {
  ! answers "$PRIVATE_HOST" || return 0
  command -v dockerd >/dev/null || apt_install docker.io
  say "starting a private Docker engine; to stop it: kill \$(cat $ENGINE_DIR/pid)"
  # What a killed engine leaves may name a process that is now another, or a dead one.
  if ! grep -qsF -- "$PRIVATE_HOST" "/proc/$(cat "$ENGINE_DIR/pid" 2>/dev/null)/cmdline"; then
    rm -f "$ENGINE_DIR"/{pid,docker.sock,exec/containerd/containerd.pid}
    echo '{}' >"$ENGINE_DIR/daemon.json"
    # It leaves the host's network alone, and holds neither our lock nor our output open.
    setsid --fork dockerd --host "$PRIVATE_HOST" --config-file "$ENGINE_DIR/daemon.json" \
      --data-root "$ENGINE_DIR/data" --exec-root "$ENGINE_DIR/exec" --pidfile "$ENGINE_DIR/pid" \
      --bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false \
      --log-level warn </dev/null >"$ENGINE_DIR/log" 2>&1 3>&- 9<&-
  fi
  local deadline=$((SECONDS + ENGINE_START_SECONDS))
  until answers "$PRIVATE_HOST"; do
    [ "$SECONDS" -lt "$deadline" ] || fail "the engine did not start. See $ENGINE_DIR/log."
    sleep 0.2
  done
}

find_engine() {
  if [ -z "${DOCKER_HOST:-}" ]; then
    if answers "$PRIVATE_HOST"; then
      DOCKER_HOST=$PRIVATE_HOST
    else
      # Docker Desktop, Colima and rootless engines are known only through the client's context.
      DOCKER_HOST=$(docker context inspect --format '{{.Endpoints.docker.Host}}' 2>/dev/null) || true
      answers "$DOCKER_HOST" || DOCKER_HOST=$PRIVATE_HOST
    fi
  fi
  export DOCKER_HOST
  ! answers "$DOCKER_HOST" || return 0
  [ "$DOCKER_HOST" = "$PRIVATE_HOST" ] ||
    fail "no Docker engine answers at DOCKER_HOST=$DOCKER_HOST. Start it, or unset DOCKER_HOST."
  root_on_debian ||
    fail "no Docker engine answers. Install Docker Engine or Docker Desktop" \
      "(https://docs.docker.com/get-docker/), start it, and check that 'docker version' works."
  mkdir -p "$ENGINE_DIR"
  alone "$ENGINE_DIR" start_private_engine
}
