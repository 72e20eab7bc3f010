//! Stand-ins for what OpenShift 4.14 and later have on an on-premise node.

use resolvkeep_lab::{file, machine::ROOT, sh};

/// The first line of a file that the prepender has written.
pub const HEADER: &str = "# Written by the stock prepender\n";
/// It gets a line at each run of the prepender.
pub const RUNS: &str = "/run/prepender-runs";
/// While this exists, the address stays where it is.
pub const HOLD_THE_MOVE: &str = "/var/hold-the-move";

const DISPATCHER_SCRIPT: &str = r#"#!/bin/sh
test -z "$DHCP6_FQDN_FQDN" || hostname "$DHCP6_FQDN_FQDN"
case $2 in up | dhcp4-change | dhcp6-change | reapply)
    timeout 30 systemctl start on-prem-resolv-prepender.service
esac
if [ "$1 $2" = "br-ex up" ]; then
    mkdir -p /run/nodeip-configuration
    touch /run/nodeip-configuration/br-ex-up
fi
"#;

const PREPENDER: &str = r#"#!/bin/sh -e
echo ran >>/run/prepender-runs
grep -q nameserver /run/NetworkManager/resolv.conf
address=$(node-address)
{
    echo '# Written by the stock prepender'
    echo search cluster.test $(sed -n 's/^search//p' /run/NetworkManager/resolv.conf)
    echo "nameserver $address"
    grep ^nameserver /run/NetworkManager/resolv.conf | head -2
} >/etc/resolv.next
if ! cmp -s /etc/resolv.next /etc/resolv.conf; then
    mv /etc/resolv.next /etc/resolv.conf
    nmcli general reload dns-rc
fi
rm -f /etc/resolv.next
touch /run/resolv-prepender-kni-conf-done
"#;

const NODE_ADDRESS: &str = r"#!/bin/sh
ip -4 -o address show scope global | sed 's/.* inet \([0-9.]*\).*/\1/' | grep -m1 .
";

const MOVE_TO_THE_BRIDGE: &str = r#"#!/bin/sh -e
while [ -e /var/hold-the-move ]; do sleep 0.1; done
mac=$(cat /sys/class/net/eth0/address)
nmcli connection add save no autoconnect no con-name br-ex type bridge ifname br-ex stp no \
    bridge.mac-address "$mac" ipv6.method ignore
nmcli connection add save no autoconnect no con-name port type ethernet ifname eth0 master br-ex
nmcli connection down eth0
sleep 1
nmcli connection up port
"#;

/// Each unit's name, its `[Unit]` lines, and the rest.
const UNITS: [(&str, &str, &str); 6] = [
    (
        "on-prem-resolv-prepender.service",
        "StartLimitIntervalSec=0",
        "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'until resolv-prepender; do sleep 0.3; done'",
    ),
    (
        "on-prem-resolv-prepender.path",
        "",
        "[Path]\nPathModified=/run/NetworkManager/resolv.conf",
    ),
    (
        "nodeip-configuration.service",
        "Wants=NetworkManager-wait-online.service\nAfter=NetworkManager-wait-online.service",
        "[Service]\nType=oneshot\nRemainAfterExit=yes\nRuntimeDirectory=nodeip-configuration\n\
         ExecStart=/bin/sh -c 'until node-address > /run/address; do sleep 0.1; done; \
         mv /run/address /run/nodeip-configuration/primary-ip'",
    ),
    (
        "ovs-configuration.service",
        "After=nodeip-configuration.service",
        "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/usr/local/bin/move-to-the-bridge",
    ),
    (
        "wait-for-br-ex-up.service",
        "After=ovs-configuration.service",
        "[Service]\nType=oneshot\nRemainAfterExit=yes\n\
         ExecStart=/bin/sh -c 'until test -e /run/nodeip-configuration/br-ex-up; do sleep 0.1; done'",
    ),
    (
        "kubelet.service",
        "Wants=network-online.target\nAfter=network-online.target wait-for-br-ex-up.service\nStartLimitIntervalSec=0",
        "[Service]\nExecCondition=/bin/sh -c 'test -f /run/resolv-prepender-kni-conf-done || exit 255'\n\
         ExecStart=/bin/sh -c 'cp /etc/resolv.conf /run/kubelets-resolv.conf; exec sleep infinity'\n\
         Restart=always\nRestartSec=1",
    ),
];

/// Makes a machine that has not booted into a cluster node.
pub fn lay_out() {
    for (path, text) in [
        (
            "/etc/NetworkManager/dispatcher.d/30-resolv-prepender",
            DISPATCHER_SCRIPT,
        ),
        ("/usr/local/bin/resolv-prepender", PREPENDER),
        ("/usr/local/bin/node-address", NODE_ADDRESS),
        ("/usr/local/bin/move-to-the-bridge", MOVE_TO_THE_BRIDGE),
    ] {
        file::put_with_mode(format!("{ROOT}{path}"), text, 0o755);
    }
    sh(&format!("cd {ROOT}; {}", crate::units::KEEP_NM_OFF));
    for (name, head, rest) in UNITS {
        file::put(
            format!("{ROOT}/etc/systemd/system/{name}"),
            format!("[Unit]\n{head}\n{rest}\n"),
        );
        if name != "on-prem-resolv-prepender.service" {
            sh(&format!(
                "chroot {ROOT} systemctl -q add-wants multi-user.target {name}"
            ));
        }
    }
}
