//! Each resolver reaches a server that has only a link-local address.

use resolvkeep_lab::{host::add_profile, router::Router, *};

use super::{PIN_ALONE, recipe::ask_the_pin};

/// This host has neither unbound's user nor its directory.
const UNBOUND_AS_ROOT: &str = r#"server:
    username: ""
    directory: "/etc"
    pidfile: ""
    use-syslog: no
remote-control:
    control-enable: no
include: "/etc/recipe"
"#;

/// The shipped config is at `/etc/recipe`.
fn forwards_to_the_routers_link_local_address(recipe: &str, command_line: &str) {
    let recipe = file::read(workspace().join("dist/forwarders").join(recipe));
    scenario(|host| {
        file::put("/etc/recipe", recipe);
        file::put("/etc/unbound.conf", UNBOUND_AS_ROOT);
        file::put("/etc/resolvkeep/config.toml", PIN_ALONE);
        host.router = Some(Router::ipv6_only("eth0"));
        add_profile("eth0", "[ipv4]\nmethod=disabled\n[ipv6]\nmethod=auto\n");
        host.start_bus();
        host.start_nm();
        host.gets_servers(&["fe80::1%eth0"]);
        let _daemon = Daemon::claiming();
        let _resolver = Process::start(command_line);
        eventually("the router's name resolves", || {
            ask_the_pin(UPSTREAM_NAME).is_some()
        });
    });
}

#[test]
fn with_dnsmasq() {
    let command_line = "dnsmasq --no-daemon --conf-file=/etc/recipe";
    forwards_to_the_routers_link_local_address("dnsmasq.conf", command_line);
}

#[test]
#[ignore = "CoreDNS comes from conda-forge: `cargo xtask matrix` runs it"]
fn with_coredns() {
    let coredns = packages::from_conda_forge("coredns").unwrap();
    let command_line = format!("{} -conf /etc/recipe", coredns.display());
    forwards_to_the_routers_link_local_address("Corefile", &command_line);
}

#[test]
#[ignore = "unbound is only in the matrix's roots: `cargo xtask matrix` runs it"]
fn with_unbound() {
    forwards_to_the_routers_link_local_address("unbound.conf", "unbound -d -c /etc/unbound.conf");
}
