# Joins 127.0.0.1:PORT to the gateway's socket, with whichever program the image has.
# Arguments: PORT SOCKET. Prints "ready" once it listens, and ends when the host goes away.
has() { command -v "$1" >/dev/null; }

with_socat() {
  socat -d -d "TCP-LISTEN:$1,bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=64" \
    "UNIX-CONNECT:$2" 2>&1 | while read -r line; do
    case $line in *"listening on"*) [ -n "${said:-}" ] || echo ready; said=yes ;; esac
  done
}

with_perl() {
  perl -MIO::Socket::INET -MIO::Socket::UNIX -e '
    $SIG{CHLD} = "IGNORE"; $| = 1;
    $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ARGV[0]", Listen => 64) or die;
    print "ready\n";
    while (1) {
      $near = $server->accept or next;
      next if fork() // 1;
      setsockopt($near, 6, 1, 1);  # TCP_NODELAY
      $far = IO::Socket::UNIX->new(Peer => $ARGV[1]) or exit;
      ($from, $to) = fork() ? ($near, $far) : ($far, $near);
      print $to $data while sysread($from, $data, 65536);
      shutdown($to, 1);
      exit;
    } continue { close $near if $near }' "$1" "$2"
}

with_python3() {
  python3 -I -c '
import socket, sys, threading
def start(target, *args):
    threading.Thread(target=target, args=args).start()
def copy(source, sink):
    try:
        for data in iter(lambda: source.recv(65536), b""):
            sink.sendall(data)
    finally:
        sink.shutdown(socket.SHUT_WR)
def join(near):
    near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    far = socket.socket(socket.AF_UNIX)
    far.connect(sys.argv[2])
    start(copy, far, near)
    copy(near, far)
server = socket.socket()
server.bind(("127.0.0.1", int(sys.argv[1])))
server.listen(64)
print("ready", flush=True)
while True:
    start(join, server.accept()[0])' "$1" "$2"
}

with_node() {
  node -e '
    const net = require("net"), [port, path] = process.argv.slice(1);
    net.createServer({noDelay: true}, near => {
      const far = net.connect(path);
      near.on("error", () => far.destroy()).pipe(far).on("error", () => near.destroy()).pipe(near);
    }).listen(+port, "127.0.0.1", () => console.log("ready"))' "$1" "$2"
}

{
  for program in socat perl python3 node; do
    if has $program; then "with_$program" "$@"; fi
  done
  echo missing
} 2>/dev/null &
read -r _
