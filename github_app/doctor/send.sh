# send PORT: passes its input to that port on loopback, and prints the start of the answer.
send() {
  if command -v socat >/dev/null; then
    socat -T2 STDIO,ignoreeof "TCP:127.0.0.1:$1"
  elif command -v perl >/dev/null; then
    perl -MIO::Socket::INET -e 'alarm 5; undef $/;
      $s = IO::Socket::INET->new("127.0.0.1:$ARGV[0]") or die; print $s <STDIN>; print <$s>' "$1"
  elif command -v python3 >/dev/null; then
    python3 -c 'import socket, sys
s = socket.create_connection(("127.0.0.1", int(sys.argv[1])), 5)
s.sendall(sys.stdin.buffer.read())
print(s.recv(4096))' "$1"
  else
    node -e 'const s = require("net").connect(+process.argv[1], "127.0.0.1");
      s.setTimeout(5000, process.exit).pipe(process.stdout); process.stdin.pipe(s, {end: false})' "$1"
  fi
}
