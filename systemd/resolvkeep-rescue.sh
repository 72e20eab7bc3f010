#!/bin/sh
# Added by `resolvkeep ignition`, which drops the dispatcher script. If the binary turns out not to
# run on this node, this does that script's job.
#
#   keep    put the pin first, once a second, for as long as the daemon cannot run
#   wait    return once that is done, or after a minute

pin='@PIN@'
mode='@MODE@'
domains='@DOMAINS@'
# Any of these files shows a cluster node. The list is empty if the admin has named the pin.
signs_of_a_cluster_node='@SIGNS@'

file=/etc/resolv.conf
networkmanagers=/run/NetworkManager/resolv.conf
resolveds_servers=/run/systemd/resolve/resolv.conf
header='# Copied from NetworkManager by resolvkeep-rescue'
drop_in=/run/systemd/resolved.conf.d/89-resolvkeep-rescue.conf

# A unit is inactive for a moment in each restart, and then has a job.
daemon_cannot_run() {
    case $(systemctl show -p ActiveState -p Job resolvkeep.service | sort | tr '\n' ' ') in
    *=active* | *=reloading* | *'=inactive Job= ' | *'=inactive Job=0 ') return 1 ;;
    esac
    systemctl -q is-enabled resolvkeep.service
}

belongs_to_resolved() {
    readlink "$file" | grep -q '/systemd/resolve/' && systemctl -q is-enabled systemd-resolved.service
}

has_upstream() {
    grep -s '^nameserver' "$1" | grep -qvxF "nameserver $pin"
}

# The drop-in alone proves nothing, since resolved reads it only when it starts.
resolved_has_the_pin() {
    test -e "$drop_in" && grep -qsxF "nameserver $pin" "$resolveds_servers" &&
        systemctl -q is-active systemd-resolved.service
}

is_pinned() {
    if belongs_to_resolved; then
        resolved_has_the_pin
    else
        has_upstream "$file" && test "$(grep -m1 '^nameserver' "$file")" = "nameserver $pin"
    fi
}

follows_networkmanager() {
    has_upstream "$networkmanagers" || return 1
    test "$mode" = follow || ! has_upstream "$file" || grep -qxF "$header" "$file" ||
        test "$(readlink -f "$file")" = "$networkmanagers"
}

# On systemd 247, `try-restart` would pass over one that is starting and has read its config.
# `reset-failed` keeps our restart from running into its start limit.
restart_resolved() {
    case $(systemctl is-active systemd-resolved.service) in
    active | activating | reloading)
        systemctl reset-failed systemd-resolved.service
        systemctl restart systemd-resolved.service
        ;;
    esac
}

configure_resolved() {
    mkdir -p "${drop_in%/*}"
    printf '[Resolve]\nDNS=%s\nDomains=%s\n' "$pin" "$domains" >"$drop_in"
    restart_resolved
}

# Reads the text to pin from standard input.
pin_file() {
    text=$(echo "nameserver $pin" && grep -vxF "nameserver $pin")
    test "$text" = "$(cat "$file" 2>/dev/null)" && return
    echo "resolvkeep cannot run, so this script puts $pin first in $file"
    printf '%s\n' "$text" >"$file.rescue" && chmod 644 "$file.rescue" && mv -Zf "$file.rescue" "$file"
}

keep() {
    # A daemon has run here, so this may be a mere crash, with the next one a moment away.
    if test -e /run/resolvkeep/status.json; then
        sleep 5
    fi
    while daemon_cannot_run; do
        if belongs_to_resolved; then
            test -e "$drop_in" || configure_resolved
        elif follows_networkmanager; then
            { echo "$header" && cat "$networkmanagers"; } | pin_file
        elif has_upstream "$file" && ! is_pinned; then
            pin_file <"$file"
        fi
        sleep 1
    done
    if rm "$drop_in" 2>/dev/null; then
        restart_resolved
    fi
}

wait_for_the_pin() {
    for _ in $(seq 60); do
        if ! daemon_cannot_run || is_pinned; then
            return
        fi
        sleep 1
    done
}

for sign in $signs_of_a_cluster_node; do
    if test -e "$sign"; then
        echo "this is a cluster node, whose pods could not use $pin, so this script does nothing"
        exit
    fi
done

case $1 in
keep) keep ;;
wait) wait_for_the_pin ;;
esac
