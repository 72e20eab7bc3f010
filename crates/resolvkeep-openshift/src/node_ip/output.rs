//! The files in which kubelet, CRI-O and keepalived look for the node's address.

use std::net::IpAddr;

/// The directory in which other programs look for the chosen addresses.
pub const OUTPUT_FOLDER: &str = "/run/nodeip-configuration";
/// The file that holds the address which kubelet was given.
pub const PRIMARY_IP: &str = "/run/nodeip-configuration/primary-ip";
/// The file that keeps keepalived off a remote worker.
pub const REMOTE_WORKER: &str = "/run/nodeip-configuration/remote-worker";
const REMOTE_WORKER_LABEL: &str =
    "Environment=\"CUSTOM_KUBELET_LABELS=node.openshift.io/remote-worker\"\n";

/// Whether keepalived may put a VIP on the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Any node that is not a remote worker.
    Ordinary,
    /// On bare metal with the cluster's own load balancer, a node outside the VIPs' subnets.
    RemoteWorker,
}

/// The files of `runtimecfg node-ip set`. `None` is a file that must not be there.
pub fn output_files(
    location: Location,
    primary: IpAddr,
    secondary: Option<IpAddr>,
) -> [(String, Option<String>); 6] {
    let both = secondary.map_or(primary.to_string(), |secondary| {
        format!("{primary},{secondary}")
    });
    let (remote_worker, label) = match location {
        Location::Ordinary => (None, ""),
        Location::RemoteWorker => (Some(String::new()), REMOTE_WORKER_LABEL),
    };
    let drop_in = |unit, lines| {
        let path = format!("/etc/systemd/system/{unit}.service.d/20-nodenet.conf");
        (path, Some(format!("[Service]\n{lines}")))
    };
    let of_family = |is_wanted: fn(&IpAddr) -> bool| {
        let address = [primary].into_iter().chain(secondary).find(is_wanted);
        address.map(|address| address.to_string())
    };
    [
        (REMOTE_WORKER.into(), remote_worker),
        drop_in(
            "kubelet",
            format!(
                "Environment=\"KUBELET_NODE_IP={primary}\" \"KUBELET_NODE_IPS={both}\"\n{label}"
            ),
        ),
        drop_in(
            "crio",
            format!("Environment=\"CONTAINER_STREAM_ADDRESS={primary}\"\n"),
        ),
        (format!("{OUTPUT_FOLDER}/ipv4"), of_family(IpAddr::is_ipv4)),
        (format!("{OUTPUT_FOLDER}/ipv6"), of_family(IpAddr::is_ipv6)),
        // Last, because others wait for it.
        (PRIMARY_IP.into(), Some(primary.to_string())),
    ]
}
