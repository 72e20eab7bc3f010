#!/bin/sh
# Added by `resolvkeep ignition`. This host has become the bootstrap node, so the daemon takes over
# from the installer's script. After any failure, that script stays and does its job.

units='@UNITS@'
# Both are empty if the config or the boot image has the binary.
url='@URL@'
sha512='@SHA512@'

# NetworkManager has just restarted, so the network may need some seconds.
patience=60
binary=/usr/local/bin/resolvkeep
download=/usr/local/bin/.resolvkeep.new
old_script=/etc/NetworkManager/dispatcher.d/30-local-dns-prepender

give_up() {
    rm -f "$download"
    echo "$1, so the installer's own script keeps /etc/resolv.conf"
    exit 1
}

# The URL may hold a password, so it goes on no command line.
run_curl() {
    printf '%s\n' "$url" | sed 's/[\\"]/\\&/g; s/.*/url = "&"/' |
        curl --config - --fail --silent --show-error --location --globoff --connect-timeout 10 \
            --max-time 60 --max-filesize 268435456 --output "$download" "$@"
}

fetch() {
    # curl heeds only the lower-case name, and the installer sets the upper-case one.
    export http_proxy="${http_proxy:-$HTTP_PROXY}"
    deadline=$(($(date +%s) + patience))
    # RHEL's curl knows no subnet in NO_PROXY, so it would ask the proxy for a server nearby.
    until error=$(run_curl 2>&1) || run_curl --noproxy '*' 2>/dev/null; do
        test "$(date +%s)" -lt "$deadline" || give_up "cannot fetch resolvkeep ($error)"
        sleep 1
    done
    test "$(sha512sum <"$download")" = "$sha512  -" || give_up "the fetched resolvkeep has the wrong SHA-512"
    chmod 755 "$download"
    "$download" --version >/dev/null 2>&1 || give_up "the fetched resolvkeep does not run on $(uname -m)"
    mv -Zf "$download" "$binary"
}

# Where no local resolver runs, the installer leaves an empty shell of its script.
if ! grep -v '^[[:space:]]*#' "$old_script" | grep -qE 'resolv(ed)?\.conf'; then
    echo "this bootstrap node runs no local resolver, so resolvkeep stays off"
    exit
fi
if test -n "$url"; then
    fetch
fi
for unit in $units; do
    systemctl --quiet enable "$unit"
done
if ! systemctl start resolvkeep.service; then
    for unit in $units; do
        systemctl --quiet disable --now "$unit"
    done
    give_up "resolvkeep.service has not started"
fi
rm -f "$old_script"
for unit in $units; do
    systemctl start "$unit"
done
