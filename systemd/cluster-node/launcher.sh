#!/bin/sh
# From `resolvkeep machineconfig`. Runs the binary that resolvkeep-fetch has stored, if that is
# still the one that it verified. Every unit starts resolvkeep through this script.

folder='@FOLDER@'
# Empty for an image. Its digest vouched for the binary, whose hash was then noted beside it.
sha512='@SHA512@'

if [ -f "$folder/resolvkeep" ]; then
    [ -n "$sha512" ] || sha512=$(cat "$folder/sha512" 2>/dev/null)
    if [ "$(sha512sum <"$folder/resolvkeep")" = "$sha512  -" ]; then
        exec "$folder/resolvkeep" "$@"
    fi
    problem="$folder/resolvkeep has changed since it was verified, so it is not run"
else
    problem='the binary has not been fetched'
fi

# The prepender asks at each of its runs, and would fill the journal.
[ "$1" = is-keeping ] || echo "resolvkeep: $problem; see journalctl -u resolvkeep-fetch" >&2
# systemd's own code for a missing binary, after which it does not restart the daemon.
exit 203
