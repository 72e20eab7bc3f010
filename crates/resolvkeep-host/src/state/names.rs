//! The state directory, and the files in it.

pub const STATE_DIRECTORY: &str = "/run/resolvkeep";
pub const STATUS: &str = "status.json";
pub const NODE_IP: &str = "node-ip.json";
pub const KUBELET_HAS_WAITED: &str = "kubelet-has-waited";
pub const UPSTREAMS: &str = "upstream.conf";
pub const FOR_DNSMASQ: &str = "upstream.dnsmasq";
pub const FOR_COREDNS: &str = "upstream.coredns";
/// It must not end in `.coredns`, since a Corefile may import `*.coredns` inside a block.
pub const FOR_COREDNS_ZONES: &str = "upstream.coredns-zones";
pub const FOR_UNBOUND: &str = "upstream.unbound";
pub const FOR_CONTAINERS: &str = "containers-resolv.conf";
pub const FOR_RESOLVERS: [&str; 6] = [
    UPSTREAMS,
    FOR_DNSMASQ,
    FOR_COREDNS,
    FOR_COREDNS_ZONES,
    FOR_UNBOUND,
    FOR_CONTAINERS,
];
pub const ANNOUNCED: &str = "announced";
pub const LOCK: &str = "lock";
pub const DISPATCH_LOCK: &str = "dispatch.lock";
pub const NM_COPY: &str = "networkmanager.copy";
pub const LINK_COPY: &str = "link.copy";
pub const LAST_SEEN: &str = "last-seen.conf";
pub const FORMER_UPSTREAMS: &str = "former-upstreams.conf";
pub const SOURCES: &str = "sources.json";
pub const PINNED_TARGET: &str = "pinned-target";
pub const PINNED_ADDRESS: &str = "node-ip.pinned";
pub const CLAIMED: &str = "claimed";
