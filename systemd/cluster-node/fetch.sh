#!/bin/sh
# From `resolvkeep machineconfig`. Fetches the binary unless it is stored, verifies it, and starts
# the daemon. It tries until it succeeds, and the node is a stock one meanwhile.

folder='@FOLDER@'
# Empty for an image, which podman checks against its digest.
sha512='@SHA512@'

store=${folder%/*}
new=$store/new
container=resolvkeep-fetch
# In the folder that /etc/tmpfiles.d overrides.
cleanup_rules=/usr/local/lib/tmpfiles.d/resolvkeep-fetched.conf

# The location may hold a credential, so it goes on no command line and into no message.
{ read -r location && read -r origin; } </etc/resolvkeep/binary-source || exit

# A file past the unit's size limit is then an error like any other.
trap '' XFSZ

# A proxy's or a redirect's URL may hold a credential too. podman repeats the digest many times.
as_one_line_without_secrets() {
    tr -cs '[:graph:]' ' ' |
        sed 's|//[^/ ]*@|//|g; s|?[^ "]*||g; s|@sha256:[0-9a-f]*||g; s| $||' |
        cut -c -1000
}

# Takes a cause and its details. Repeating itself would bury the line, so it speaks only when the
# words change. Times, ports and hashes differ at each attempt.
complain() {
    details=$(printf %s "$2" | as_one_line_without_secrets)
    words=$(printf %s "$1 $details" | sed -E 's/[0-9a-f]{4,}|(after|with|within) [0-9]+//g')
    [ "$words" = "$last_words" ] && return
    last_words=$words
    printf '<3>The stock prepender keeps resolv.conf, since the binary from %s %s: %s\n' \
        "$origin" "$1" "$details" >&2
}

# A roll-back removes this script, so systemd-tmpfiles must do the rest, at the next boot. Until
# then, the MachineConfig's file of the same name overrides these rules.
prepare_store() {
    mkdir -p "${cleanup_rules%/*}" &&
        printf '%s\n' '# Written by resolvkeep-fetch.' "R! $store" "r! $cleanup_rules" >"$cleanup_rules" &&
        sync "$cleanup_rules" &&
        rm -rf "$new" &&
        mkdir -p "$new"
}

run_curl() {
    printf '%s\n' "$location" | sed 's/[\\"]/\\&/g; s/.*/url = "&"/' |
        curl --disable --config - --globoff --silent --show-error --fail --location \
            --proto '=http,https' --connect-timeout 20 --speed-time 20 --max-time "$time_limit" \
            --output "$new/resolvkeep" "$@"
}

# NO_PROXY holds the machine network as a CIDR, which the curl of RHEL 8 and 9 cannot match.
may_be_exempt_from_proxy() {
    [ -n "${HTTP_PROXY:-}${HTTPS_PROXY:-}" ] &&
        printf %s "$NO_PROXY" | grep -q / &&
        printf %s "$origin" | grep -qE '//(\[|[0-9.]+(:|$))'
}

download() {
    # curl heeds only the lower-case name, and the operator sets the upper-case one.
    export http_proxy="${http_proxy:-$HTTP_PROXY}"
    run_curl || { may_be_exempt_from_proxy && run_curl --noproxy '*'; }
}

run_podman() {
    timeout --kill-after 10 "$time_limit" podman --log-level error --events-backend none "$@" >/dev/null
    status=$?
    case $status in 124 | 137) echo "podman $1 did not end within $time_limit s" >&2 ;; esac
    return "$status"
}

forget_image() {
    run_podman rm --force --volumes "$container"
    run_podman rmi "$location"
} 2>/dev/null

# The container never starts. podman checks a layer only as it pulls it, so a copy from an attempt
# that a power cut ended must go first.
copy_out_of_image() {
    forget_image
    run_podman create --quiet --authfile /var/lib/kubelet/config.json --name "$container" \
        --network none "docker://$location" /usr/bin/resolvkeep &&
        run_podman cp "$container:/usr/bin/resolvkeep" "$new/copy" &&
        # A file of our own has this folder's SELinux label, and no mode from the image.
        cat "$new/copy" >"$new/resolvkeep" &&
        rm "$new/copy"
    copied=$?
    forget_image
    return "$copied"
}

fetch() {
    if [ -n "$sha512" ]; then download; else copy_out_of_image; fi
}

# ELF's magic number, word size and byte order, and then the machine.
architecture_of() {
    od -An -tx1 -N6 "$1" && od -An -tx1 -j18 -N2 "$1"
} 2>/dev/null

# These are the bytes that the MachineConfig names, so another attempt could not help.
give_up() {
    complain "$@"
    rm -rf "$new"
    exit 1
}

check_that_it_runs() {
    if [ "$(architecture_of "$new/resolvkeep")" != "$(architecture_of /bin/sh)" ]; then
        give_up "is no program for this node's architecture" "$(uname -m)"
    fi
    chmod 755 "$new/resolvkeep"
    version=$(timeout --signal KILL 60 "$new/resolvkeep" --version 2>&1)
    case $version in
    'resolvkeep '*) ;;
    *) give_up 'does not run on this node' "${version:-it prints no version}" ;;
    esac
}

replace_stored_binary() {
    echo "$found_sha512" >"$new/sha512" &&
        sync "$new/resolvkeep" "$new/sha512" &&
        find "$store" -mindepth 1 -maxdepth 1 ! -path "$new" -exec rm -rf {} + &&
        mv "$new" "$folder"
}

attempt() {
    if ! errors=$(prepare_store 2>&1); then
        complain 'cannot be stored' "$errors"
        return 1
    fi
    if ! errors=$(fetch 2>&1); then
        complain 'cannot be fetched' "$errors"
        return 1
    fi
    found_sha512=$(sha512sum <"$new/resolvkeep" | cut -d ' ' -f 1)
    if [ -n "$sha512" ] && [ "$found_sha512" != "$sha512" ]; then
        complain 'has the wrong SHA-512' "$found_sha512, and the MachineConfig has $sha512"
        return 1
    fi
    check_that_it_runs
    if ! errors=$(replace_stored_binary 2>&1); then
        complain 'cannot be stored' "$errors"
        return 1
    fi
}

/usr/local/bin/resolvkeep --version >/dev/null 2>&1 && exit

# At a first boot there is no file until the prepender has made one.
until grep -qs '^nameserver' /etc/resolv.conf; do sleep 1; done

last_words=
pause=2
# A slow network or a row of dead mirrors needs longer than the first attempt gets.
time_limit=60
until attempt; do
    rm -rf "$new"
    sleep "$pause"
    [ "$pause" -ge 300 ] || pause=$((pause * 2))
    [ "$time_limit" -ge 900 ] || time_limit=$((time_limit * 2))
done
printf 'Fetched and verified %s from %s\n' "$version" "$origin" >&2

# A damaged binary may have used up the daemon's starts.
systemctl reset-failed resolvkeep.service 2>/dev/null
systemctl --no-block start resolvkeep.service
