# Runs in the virtual machine once it has booted. Each `check:` line is compared in labels.rs.

check() { echo "check: $*"; }
# Debian's policy has another name for one of Red Hat's types.
type_of() { stat -c %C "$@" | cut -d: -f3 | sed s/_runtime_t/_var_run_t/ | xargs; }
soon() { for _ in $(seq 30); do "$@" >/dev/null && return; sleep 1; done; }
is_claimed() { resolvkeep status | grep claimed; }
domain_of() { ps -o label= -p "$(systemctl show --value -p MainPID "$1")" | cut -d: -f3; }
check_the_file() { resolvkeep wait --timeout 120; check "$1 $(type_of /etc/resolv.conf)"; }

check "$(getenforce)"

# The file is a link, so the daemon has claimed it before NetworkManager's start.
soon nmcli general
check "NetworkManager $(systemctl is-active NetworkManager) $(domain_of NetworkManager)"
check "$(NetworkManager --print-config | grep ^rc-manager)"
check "claim $(type_of /run/NetworkManager /run/NetworkManager/conf.d /run/NetworkManager/conf.d/*)"

# The confined dnsmasq learns of its upstream only by watching upstream.conf.
check "dnsmasq $(systemctl is-active dnsmasq) $(domain_of dnsmasq)"
check "state $(type_of /run/resolvkeep /run/resolvkeep/upstream.conf)"
nmcli connection add type dummy ifname d0 ipv4.method manual \
    ipv4.addresses 192.0.2.50/24 ipv4.dns 192.0.2.1
# An address of the host's own is never an upstream, so this server has its own namespace.
unshare --net sleep 1000 &
upstream=$!
soon grep -x sleep /proc/$upstream/comm
ip link add near type veth peer name far netns $upstream
ip address add 198.51.100.1/24 dev near
ip link set near up
nsenter --net --target $upstream sh -c 'ip address add 198.51.100.2/24 dev far; ip link set far up
    dnsmasq --conf-file=/dev/null --no-resolv --pid-file --host-record=upstream.test,203.0.113.9'
echo nameserver 198.51.100.2 >/etc/mine.conf
soon resolvkeep wait --timeout 1 --resolves upstream.test.
check "forwarded $(resolvkeep wait --timeout 30 --resolves upstream.test. && echo yes)"

systemctl stop resolvkeep
check "link $(readlink /etc/resolv.conf) $(type_of /etc/resolv.conf)"
rm /etc/resolv.conf
systemctl start resolvkeep
soon is_claimed
check_the_file "$(is_claimed | grep -o claimed)"
echo nameserver 192.0.2.2 >/etc/new
mv /etc/new /etc/resolv.conf
check_the_file repaired
rm /etc/resolv.conf
check_the_file created
systemctl stop resolvkeep
check "stopped $(grep -c nameserver /etc/resolv.conf) $(type_of /etc/resolv.conf)"

journalctl -b | grep 'avc: *denied' | grep -v permissive=1 |
    grep -E 'resolvkeep|resolv.conf|upstream.conf|:var_run_t:' | tee /root/denials
check "denials $(wc -l </root/denials)"

# The guest has version 2 of cgroups, which the machine that runs the lab may lack.
check "capped $(sh /root/limited.sh lab 100663296 50 \
    sh -c 'cd "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)"; cat memory.max pids.max' | xargs)"
journalctl -b -o cat -u resolvkeep -u dnsmasq
