# The main process of a container. For each line that the host sends, it names the limit that has
# been reached, or else the room on the tree's disk. It ends when the host goes away, and the
# container with it. Its user is not the agent's, so the agent can neither signal nor answer for it.
PATH=/usr/bin:/bin

counted() {
  for file in "$2" "$3"; do
    [ -r "$file" ] || continue
    while read -r name count; do
      if [ "$name" = "$1" ] && [ "$count" != 0 ]; then return 0; fi
    done <"$file"
  done
  return 1
}

full() {
  # Without `command eval`, a shell that cannot fork exits.
  room=
  command eval 'room=$(stat -f -c "%S %a %d %c" /repo /tmp "$HOME" /out)'
  # /repo is the host's to judge. Some file systems count no inodes.
  set -- $room
  room="${1:-} ${2:-} ${3:-} ${4:-}"
  while [ $# -gt 4 ] && shift 4; do
    if [ "$2" = 0 ] || { [ "$3" = 0 ] && [ "$4" != 0 ]; }; then return 0; fi
  done
  return 1
}

# $1 is the limit, where no cgroup tells of it.
most=${1:-}
crowded() {
  [ -n "$most" ] && set -- /proc/[0-9]*/task/* && [ $# -ge "$most" ]
}

groups=/sys/fs/cgroup
while read -r _; do
  if counted oom_kill $groups/memory.events $groups/memory/memory.oom_control; then
    echo memory
  elif counted max $groups/pids.events $groups/pids/pids.events || crowded; then
    echo processes
  elif full; then
    echo disk
  else
    echo ok $room
  fi
done 2>/dev/null
