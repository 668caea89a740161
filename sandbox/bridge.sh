# Joins 127.0.0.1:PORT to its own input and output, with whichever program the image has.
# Each frame is a connection's number and a length, of four bytes each, and then that many bytes.
# An empty one ends its connection. The first frame either way has the number 0, and means "ready".
has() { command -v "$1" >/dev/null; }

has perl && exec perl -MIO::Socket::INET -MIO::Select -e '
  sub put { my ($to, $data) = @_; substr($data, 0, syswrite($to, $data) || return) = "" while length $data }
  sub take { my $data = ""; sysread(STDIN, $data, $_[0] - length $data, length $data) or exit while length $data < $_[0]; $data }
  $SIG{PIPE} = "IGNORE";
  binmode STDIN; binmode STDOUT;
  $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ARGV[0]", Listen => 64) or die;
  put(\*STDOUT, take(8));
  $open = IO::Select->new(\*STDIN, $server);
  while (1) {
    for $from ($open->can_read) {
      if ($from == $server) {
        $near = $server->accept or next;
        setsockopt($near, 6, 1, 1);  # TCP_NODELAY
        $near{++$count} = $near; $number{$near} = $count; $open->add($near);
      } elsif ($from == \*STDIN) {
        ($number, $size) = unpack "NN", take(8);
        $data = take($size);
        $near = $near{$number} or next;
        $size ? put($near, $data) : shutdown($near, 1);
      } else {
        sysread($from, $data, 65536) or $data = "";
        put(\*STDOUT, pack "N N/a*", $number{$from}, $data);
        next if length $data;
        $open->remove($from); delete $near{delete $number{$from}}; close $from;
      }
    }
  }' "$1"

has python3 && exec python3 -I -c '
import contextlib, itertools, os, select, socket, struct, sys
def take(size):
    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit()
    return data
def put(data):
    sys.stdout.buffer.write(data)
    sys.stdout.flush()
server, numbers, count = socket.socket(), {}, itertools.count(1)
server.bind(("127.0.0.1", int(sys.argv[1])))
server.listen(64)
put(take(8))
while True:
    for source in select.select([0, server, *numbers], [], [])[0]:
        if source is server:
            near = server.accept()[0]
            near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            numbers[near] = next(count)
        elif source == 0:
            number, size = struct.unpack(">II", take(8))
            data = take(size)
            for near in [one for one in numbers if numbers[one] == number]:
                with contextlib.suppress(OSError):
                    near.sendall(data) if data else near.shutdown(socket.SHUT_WR)
        else:
            data = b""
            with contextlib.suppress(OSError):
                data = source.recv(65536)
            put(struct.pack(">II", numbers[source], len(data)) + data)
            if not data:
                del numbers[source]
                source.close()' "$1"

has node && exec node -e '
  const open = new Map();
  let count = 0, heard = Buffer.alloc(0);
  const put = (number, data = Buffer.alloc(0)) => {
    const head = Buffer.alloc(8);
    head.writeUInt32BE(number); head.writeUInt32BE(data.length, 4);
    process.stdout.write(Buffer.concat([head, data]));
  };
  const hear = more => {
    heard = Buffer.concat([heard, more]);
    while (heard.length >= 8 && heard.length >= 8 + heard.readUInt32BE(4)) {
      const number = heard.readUInt32BE(0), end = 8 + heard.readUInt32BE(4), near = open.get(number);
      if (number == 0) put(0);
      else if (near) end > 8 ? near.write(heard.subarray(8, end)) : near.end();
      heard = heard.subarray(end);
    }
  };
  require("net").createServer({noDelay: true}, near => {
    const number = ++count;
    open.set(number, near);
    near.on("data", data => put(number, data)).on("error", () => {});
    near.on("close", () => { open.delete(number); put(number) });
  }).listen(+process.argv[1], "127.0.0.1", () => process.stdin.on("data", hear).on("end", process.exit))' "$1"
