# The main process of a container. For each line that the host sends, it names the limit that has
# been reached, if any. It ends when the host goes away, and the container with it. Its user is not
# the agent's, so the agent can neither signal it nor answer for it.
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
  free=
  command eval 'free=$(stat -f -c ":%a:%d:" /repo /tmp "$HOME" /out)'
  case $free in *:0:*) return 0 ;; esac
  return 1
}

groups=/sys/fs/cgroup
while read -r _; do
  if counted oom_kill $groups/memory.events $groups/memory/memory.oom_control; then
    echo memory
  elif counted max $groups/pids.events $groups/pids/pids.events; then
    echo processes
  elif full; then
    echo disk
  else
    echo ok
  fi
done 2>/dev/null
