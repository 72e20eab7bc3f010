#!/bin/sh
# Shipped with resolvkeep. While the daemon is off, this keeps the local resolver's files in
# /run/resolvkeep, with the host's servers. It needs no binary of ours, so it can outlast an
# uninstall.
#
#   prepare   make any file that is missing, since the resolver would not start without it
#   follow    bring the files up to date, and return once nothing changes any more

set -f
umask 022

directory=/run/resolvkeep
files='upstream.conf upstream.dnsmasq upstream.coredns upstream.coredns-zones upstream.unbound containers-resolv.conf'
header='# Written by resolvkeep-standby: the servers to forward to.'
# The first of these that has a usable server counts. The others have those that a cache hides.
sources='/etc/resolv.conf /run/NetworkManager/no-stub-resolv.conf /run/systemd/resolve/resolv.conf'
# systemd-resolved saves each interface's settings here.
interface_settings=/run/systemd/resolve/netif

# Prints `on`, `off` or `changing`. A unit is inactive for a moment in each restart, and then has a job.
daemon_state() {
    if lslocks --raw --noheadings --output PATH | grep -qxF "$directory/lock"; then
        echo on
        return
    fi
    case $(systemctl show -p ActiveState -p Job resolvkeep.service | sort | tr '\n' ' ') in
    *=active* | *=reloading*) echo on ;;
    *=activating* | *=deactivating* | *Job=[1-9]*) echo changing ;;
    *) echo off ;;
    esac
}

# The file may be a symlink to a place that a user controls.
read_as_nobody() {
    timeout 5 chroot --userspec=65534:65534 / head -c 65536 "$1" 2>/dev/null
}

# Only plain addresses get through, so that no word is syntax to a resolver. None is a loopback address.
servers_in() {
    ipv4='[1-9][0-9]{0,2}(\.(0|[1-9][0-9]{0,2})){3}'
    ipv6='[1-9a-fA-F][0-9a-fA-F]{0,3}:[0-9a-fA-F:]*(%[A-Za-z0-9._-]{1,15})?'
    read_as_nobody "$1" |
        awk '$1 == "nameserver" && !seen[$2]++ { print $2 }' |
        LC_ALL=C grep -xE "$ipv4|$ipv6" | grep -v '^127\.' | head -n 15
}

# A query to an address of this host would come back to the resolver.
is_another_host() {
    own=$(ip -oneline address show to "${1%\%*}" 2>/dev/null) && test -z "$own"
}

# The lines of `resolvectl dns` that are about an interface with strict DNS over TLS. Fails if
# systemd-resolved does not answer. A version without `resolvectl` has no TLS.
tls_only_servers() {
    systemctl -q is-active systemd-resolved.service && command -v resolvectl >/dev/null || return 0
    answers=$(timeout 5 resolvectl dnsovertls 2>/dev/null && timeout 5 resolvectl dns 2>/dev/null) || return 1
    echo "$answers" | awk '
        $1 == "Global:" { scope = $1 }
        $1 == "Link" { scope = $2 }
        $NF == "yes" { is_strict[scope] = 1 }
        is_strict[scope]'
}

# Fails if systemd-resolved does not answer. It then gives only servers that glibc would ask in plain text.
upstreams() {
    candidates=$sources
    tls_only=$(tls_only_servers) || candidates=/etc/resolv.conf
    for source in $candidates; do
        for server in $(servers_in "$source"); do
            if is_another_host "$server" && ! echo "$tls_only" | grep -qwF "${server%\%*}"; then
                echo "$server"
            fi
        done | grep . && break
    done
    test "$candidates" = "$sources"
}

# unbound picks among its servers at random, so it gets only those that came with the first.
of_the_first_interface() {
    test $# -gt 0 || return 0
    siblings=$(
        timeout 5 busctl --auto-start=no call org.freedesktop.NetworkManager \
            /org/freedesktop/NetworkManager/DnsManager org.freedesktop.DBus.Properties Get ss \
            org.freedesktop.NetworkManager.DnsManager Configuration 2>/dev/null |
            grep -oE '"nameservers" as [0-9]+( "[^"]*")*' | grep -m1 -F "\"${1%\%*}\""
    )
    echo "$1"
    shift
    for server; do
        case $siblings in *"\"${server%\%*}\""*) echo "$server" ;; esac
    done
}

as_resolv_conf() {
    for server; do echo "nameserver $server"; done
}

# dnsmasq before 2.86 asks the last line first, so the list reads the same both ways.
for_dnsmasq() {
    for server; do echo "server=$server"; done | awk '
        { print; lines[NR] = $0 }
        END { for (n = NR - 1; n > 0; n--) print lines[n] }'
}

for_coredns() {
    test $# = 0 || printf 'forward . %s {\n    policy sequential\n}\n' "$*"
}

for_unbound() {
    printf 'forward-zone:\n    name: "."\n'
    for server in $(of_the_first_interface "$@"); do
        # Old versions, such as 1.13, take an interface's name for the number 0.
        if number=$(cat "/sys/class/net/${server#*\%}/ifindex" 2>/dev/null); then
            server=${server%\%*}%$number
        fi
        echo "    forward-addr: $server"
    done
}

# A container has none of the host's interfaces, and `trust-ad` may have been meant for a cache on the host.
for_containers() {
    as_resolv_conf "$@" | grep -v % | head -n 3
    read_as_nobody /etc/resolv.conf | grep -aE '^(search|domain|options)\s' | sed 's/\strust-ad//'
}

# Takes the text from standard input. `prepare` never replaces a file, since it may be the
# daemon's. Succeeds if it has written.
put() {
    file=$directory/$1
    temporary=$directory/.$1.standby
    text=$(echo "$header" && cat)
    test "$text" != "$(cat "$file" 2>/dev/null)" || return 1
    printf '%s\n' "$text" >"$temporary" || return 1
    chcon -t net_conf_t "$temporary" 2>/dev/null
    if test "$task" = prepare; then
        ln "$temporary" "$file" 2>/dev/null
        rm "$temporary"
    else
        mv -f "$temporary" "$file"
    fi
}

# Its arguments are the servers. Succeeds if a file has changed.
publish() {
    if ! test -d "$directory"; then
        mkdir -p "$directory"
        # A confined dnsmasq may watch a directory of this type.
        chcon -t NetworkManager_var_run_t "$directory" 2>/dev/null
    fi
    has_changed=false
    as_resolv_conf "$@" | put upstream.conf && has_changed=true
    for_dnsmasq "$@" | put upstream.dnsmasq && has_changed=true
    for_coredns "$@" | put upstream.coredns && has_changed=true
    put upstream.coredns-zones </dev/null && has_changed=true
    for_unbound "$@" | put upstream.unbound && has_changed=true
    for_containers "$@" | put containers-resolv.conf
    $has_changed
}

# Prints those of the given files, and of the files in the given directories, that name ours.
configs_that_use_us() {
    grep -Rls "^[^#]*$directory/" "$@"
}

# Takes a process and a signal's number.
catches() {
    mask=$(awk '$1 == "SigCgt:" { print substr($2, length($2) - 3) }' "/proc/$1/status" 2>/dev/null)
    test $((0x${mask:-0} >> ($2 - 1) & 1)) = 1
}

# Takes a unit and a signal's number. A process that is starting may have read the old files, and
# the signal would end it until it has a handler.
signal() {
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        pid=$(systemctl show -p MainPID "$1" | cut -d= -f2)
        if catches "$pid" "$2"; then
            kill "-$2" "$pid"
            return
        fi
        test "$pid" != 0 || systemctl show -p SubState "$1" | grep -qx SubState=start || return
        sleep 1
    done
}

# The daemon does the same at each change. A CoreDNS with `reload` follows its files by itself.
reload_resolvers() {
    hup=1 usr1=10
    if configs_that_use_us /etc/dnsmasq.conf /etc/dnsmasq.d | grep -q .; then
        signal dnsmasq.service $hup
    fi
    if configs_that_use_us /etc/coredns /etc/Corefile /usr/local/etc/coredns |
        xargs -r -d '\n' grep -LE '^\s*reload(\s|$)' | grep -q .; then
        signal coredns.service $usr1
    fi
    if configs_that_use_us /etc/unbound /usr/local/etc/unbound | grep -q .; then
        signal unbound.service $hup
    fi
}

# shellcheck disable=SC2046 # Each server is one word.
prepare() {
    for name in $files; do
        if ! test -e "$directory/$name"; then
            publish $(test "$(daemon_state)" = off && upstreams)
            return
        fi
    done
}

# shellcheck disable=SC2086
circumstances() {
    state=$(daemon_state)
    echo "$state"
    test "$state" = on || stat -L -c '%i %z' $sources $interface_settings 2>/dev/null
}

# The path unit misses what happens while we run, so we go on until a second has brought no change.
# shellcheck disable=SC2086
follow() {
    seconds_changing=0
    while :; do
        seen=$(circumstances)
        case $seen in
        changing*) seconds_changing=$((seconds_changing + 1)) ;;
        *) seconds_changing=0 ;;
        esac
        # A restart leaves the files to the next daemon, but one that keeps crashing counts as off.
        if test "${seen#off}" != "$seen" || test $seconds_changing -gt 5; then
            servers=$(upstreams) || seen=incomplete
            publish $servers && reload_resolvers
        fi
        sleep 1
        test $seconds_changing = 0 && test "$seen" = "$(circumstances)" && return
    done
}

task=$1
case $task in
prepare) prepare ;;
follow) follow ;;
esac
exit 0
