#!/bin/sh
# Lays out what a package installs. Run it from the top of the source.
#
#   sh dist/lay-out.sh USR BINARY [NOTICE...]
#
# USR is the folder that stands for /usr. Each NOTICE goes beside our own licence.
set -eu
usr=$1
binary=$2
shift 2
umask 022

put_in() {
    folder=$usr/$1
    shift
    mkdir -p "$folder"
    cp -R --no-preserve=mode "$@" "$folder"
}

install -D -m 755 "$binary" "$usr/bin/resolvkeep"
put_in lib/systemd/system systemd/resolvkeep.service systemd/resolvkeep-wait.service \
    systemd/resolvkeep-fallback.service systemd/resolvkeep-guard.service systemd/resolvkeep-dispatch.service \
    systemd/resolvkeep-unbound.path systemd/resolvkeep-unbound.service systemd/resolvkeep-soft-reboot.service
put_in lib/systemd/system systemd/resolvkeep-head-start.service
put_in lib/systemd/system systemd/resolvkeep-metrics.service systemd/resolvkeep-metrics.timer
mkdir -p "$usr/lib/systemd/system/soft-reboot.target.wants"
ln -sf ../resolvkeep-soft-reboot.service "$usr/lib/systemd/system/soft-reboot.target.wants"
put_in lib/systemd/system systemd/resolvkeep-standby.path systemd/resolvkeep-standby.service \
    systemd/resolvkeep-nss-lookup.service systemd/resolvkeep-network-online.service
install -D -m 755 systemd/resolvkeep-standby.sh "$usr/lib/resolvkeep/standby"
for resolver in coredns dnsmasq unbound; do
    mkdir -p "$usr/lib/systemd/system/$resolver.service.wants"
    ln -sf ../resolvkeep-standby.service "$usr/lib/systemd/system/$resolver.service.wants"
done
put_in share/man/man5 dist/man/*.5
put_in share/man/man8 dist/man/*.8
install -D -m 644 dist/completions/resolvkeep.bash "$usr/share/bash-completion/completions/resolvkeep"
put_in share/fish/vendor_completions.d dist/completions/resolvkeep.fish
put_in share/zsh/site-functions dist/completions/_resolvkeep
put_in share/doc/resolvkeep ./*.md LICENSE docs
put_in share/doc/resolvkeep/dist dist/config.toml dist/ansible dist/cluster-node dist/forwarders dist/prometheus dist/Containerfile
put_in share/licenses/resolvkeep LICENSE "$@"
