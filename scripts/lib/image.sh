# Builds the image of the demo and the tests. Sourced by scripts/setup.

DEMO_IMAGE=foureyes-demo
DEMO_PACKAGES="python3 python3-pytest git socat ca-certificates"

demo_image_exists() { docker image inspect "$DEMO_IMAGE" >/dev/null 2>&1; }

build_from_registry() {
  docker build --quiet --tag "$DEMO_IMAGE" - <<DOCKERFILE
FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends $DEMO_PACKAGES \
 && ln -s python3 /usr/bin/python && rm -rf /var/lib/apt/lists/*
DOCKERFILE
}

build_from_packages() {
  command -v mmdebstrap >/dev/null || apt_install mmdebstrap
  local file sources=() work
  for file in /etc/apt/sources.list.d/debian.sources /etc/apt/sources.list; do
    if grep -qs bookworm "$file"; then sources=("$file"); break; fi
  done
  work=$(mktemp -d)
  # shellcheck disable=SC2064
  trap "rm -rf '$work'" EXIT
  # shellcheck disable=SC2016
  mmdebstrap --quiet --variant=essential --include="${DEMO_PACKAGES// /,}" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --customize-hook='ln -s python3 "$1/usr/bin/python"' \
    bookworm "$work/root.tar" "${sources[@]}"
  docker import --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
    --change 'CMD ["sh"]' "$work/root.tar" "$DEMO_IMAGE" >/dev/null
}

make_demo_image() {
  ! demo_image_exists || return 0
  say "building the image $DEMO_IMAGE (once, about a minute)"
  # The private engine gives builds no network, so its image is put together on the host.
  if [ "$DOCKER_HOST" = "$PRIVATE_HOST" ]; then
    build_from_packages
  elif ! build_from_registry; then
    root_on_debian || fail "the image could not be built. Check that Docker can pull images."
    build_from_packages
  fi
}
