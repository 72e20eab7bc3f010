# Usage: sh limited.sh NAME BYTES TASKS COMMAND...
# Runs COMMAND in a new cgroup, which caps the memory and the tasks of all that it starts.

name=$1 bytes=$2 tasks=$3
shift 3

# The folder of our own cgroup in a controller of version 1, if we may make cgroups in it.
own_cgroup() {
    path=$(sed -n "s/^[0-9]*:$1://p" /proc/self/cgroup)
    findmnt --noheadings --raw --types cgroup --options "$1" --output TARGET,FSROOT | {
        read -r target root && folder=$target/${path#"$root"} && test -w "$folder" && echo "$folder"
    }
}

# A cgroup can go only once the kernel has reaped its last process.
remove() {
    for _ in $(seq 100); do
        rmdir "$1" 2>/dev/null || test ! -d "$1" && return
        sleep 0.1
    done
    echo "cannot remove $1" >&2
}

if memory=$(own_cgroup memory)/$name && pids=$(own_cgroup pids)/$name; then
    trap 'remove "$memory"; remove "$pids"' EXIT
    trap 'exit 1' HUP INT TERM
    (
        set -e
        mkdir "$memory" "$pids"
        echo "$bytes" >"$memory/memory.limit_in_bytes"
        echo "$tasks" >"$pids/pids.max"
        # 0 stands for the process that writes it.
        echo 0 >"$memory/cgroup.procs"
        echo 0 >"$pids/cgroup.procs"
        exec "$@"
    )
    exit
fi

# In version 2, a cgroup with processes cannot have capped children, so systemd must make ours.
manager=--user
test "$(id -u)" = 0 && manager=--system
scope="systemd-run $manager --scope --quiet -p Delegate=yes -p MemoryMax=$bytes -p TasksMax=$tasks"
if test -d /run/systemd/system && $scope true 2>/dev/null; then
    exec $scope "$@"
fi

# With no cgroup to be had, as in a container, each process is capped alone.
exec prlimit --data="$bytes" "$@"
