# Sourced by scripts/test. The dashboard's tests drive Chromium through ChromeDriver.

ensure_chromium() {
    if command -v chromedriver >/dev/null; then
        return
    fi
    if [ "$(id -u)" != 0 ] || [ ! -f /etc/debian_version ]; then
        echo "The dashboard's tests need Chromium and ChromeDriver on PATH." >&2
        echo "On Debian: sudo apt-get install chromium chromium-driver" >&2
        return 1
    fi
    echo "Installing chromium and chromium-driver..." >&2
    apt-get update -qq >&2 &&
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
            -o DPkg::Lock::Timeout=300 chromium chromium-driver fonts-dejavu-core >/dev/null
}
