# send PORT [SECONDS]: passes its input to that port on loopback, and prints the answer. That ends
# with the connection, or at its Content-Length, since a server may keep the connection open.
send() {
  if command -v perl >/dev/null; then
    perl -MIO::Socket::INET -e '$SIG{ALRM} = sub { print $all; exit 1 }; alarm $ARGV[1]; undef $/;
      $s = IO::Socket::INET->new("127.0.0.1:$ARGV[0]") or exit 1; print $s <STDIN>;
      while (sysread $s, $all, 65536, length $all) {
        last if $all =~ /length: *(\d+).*?\r\n\r\n/is and length $all >= $+[0] + $1 }
      print $all' "$1" "${2:-5}"
  elif command -v python3 >/dev/null; then
    python3 -I -c 'import re, socket, sys
s, all = socket.create_connection(("127.0.0.1", int(sys.argv[1])), int(sys.argv[2])), b""
s.sendall(sys.stdin.buffer.read())
for data in iter(lambda: s.recv(65536), b""):
    all += data
    head = re.search(rb"(?is)length: *(\d+).*?\r\n\r\n", all)
    if head and len(all) >= head.end() + int(head[1]):
        break
sys.stdout.buffer.write(all)' "$1" "${2:-5}" 2>/dev/null
  else
    node -e 'const s = require("net").connect(+process.argv[1], "127.0.0.1");
      let all = "";
      s.setEncoding("latin1").setTimeout(1000 * process.argv[2], () => s.destroy());
      s.on("close", () => process.stdout.write(all, "latin1")).on("data", data => {
        const head = /^.*?length: *(\d+).*?\r\n\r\n/is.exec(all += data);
        if (head && all.length >= head[0].length + +head[1]) s.destroy();
      });
      process.stdin.pipe(s, {end: false})' "$1" "${2:-5}" 2>/dev/null
  fi
}
