//! A container with a network of its own gets a resolv.conf that works there.

use resolvkeep_lab::*;

pub const FOR_CONTAINERS: &str = "/run/resolvkeep/containers-resolv.conf";
const HEADER: &str = "# Written by resolvkeep: for containers with networks of their own.\n";
/// The throwaway host has no systemd and no journal.
const PODMAN: &str = "podman --storage-driver vfs --cgroup-manager cgroupfs --events-backend none";

#[test]
fn its_file_follows_the_host_and_has_no_loopback_address() {
    scenario(|host| {
        host.boot();
        let config = "nameservers = [\"127.0.0.1\", \"192.0.2.50\"]\noptions = [\"timeout:1\"]";
        file::put("/etc/resolvkeep/config.toml", config);
        let _daemon = Daemon::claiming();
        // kubelet gives each pod the text of the file that this key names.
        let for_kubelet = manual::block("kubelet-config").trim_end();
        let for_pods = for_kubelet.strip_prefix("resolvConf: ").unwrap();
        let becomes = |rest: &str| {
            let expected = format!("{HEADER}nameserver 192.0.2.50\n{rest}");
            eventually(&format!("the file is {expected:?}"), || {
                file::read(for_pods) == expected
            });
        };
        becomes("nameserver 192.0.2.1\nsearch lab.test\noptions timeout:1\n");

        file::rename_in("nameserver 127.0.0.9\nnameserver 192.0.2.2\noptions ndots:2\n");
        let rest = "nameserver 192.0.2.2\noptions timeout:1 ndots:2\n";
        becomes(rest);
        sh(&format!("rm {FOR_CONTAINERS}"));
        becomes(rest);
    });
}

#[test]
#[ignore = "podman comes from conda-forge: `cargo xtask matrix` runs it"]
fn podman_resolves_with_it_while_the_pin_stands_alone() {
    let programs = packages::programs_from_conda_forge("podman").unwrap();
    let crun = packages::from_conda_forge("crun").unwrap();
    scenario(|host| {
        host.plug_in();
        file::put(
            file::PATH,
            format!("search lab.test\nnameserver {ROUTER}\n"),
        );
        file::put("/etc/resolvkeep/config.toml", "max_nameservers = 1");
        let _daemon = Daemon::start();
        assert_eq!(file::servers(), [PIN]);
        sh("ip link set eth0 up
            ip netns add pod
            ip link add link eth0 name pod0 netns pod type macvlan
            ip -n pod address add 192.0.2.60/24 dev pod0
            ip -n pod link set pod0 up
            mount -t cgroup2 -o ro none /sys/fs/cgroup
            mkdir -p /run/image/etc /run/image/usr
            cp /etc/nsswitch.conf /run/image/etc
            ln -s usr/bin usr/lib usr/lib64 /run/image");

        let in_a_container = |podman_run: &str, command: &str| {
            let (programs, crun) = (programs.display(), crun.display());
            let podman = format!("PATH={programs}:$PATH {PODMAN} --runtime {crun}");
            let image = "--cgroups disabled --network ns:/run/netns/pod --volume /usr:/usr:ro \
                         --rootfs /run/image";
            let podman_run = podman_run.trim().replace("podman", &podman);
            sh(&podman_run.replace("IMAGE", &format!("{image} {command}")))
        };
        let by_itself = in_a_container("podman run IMAGE", "cat /etc/resolv.conf");
        assert!(!by_itself.contains(ROUTER), "{by_itself}");

        let (short_name, _) = UPSTREAM_NAME.split_once('.').unwrap();
        let by_the_manual = manual::block("podman-run");
        let answer = in_a_container(by_the_manual, &format!("getent hosts {short_name}"));
        assert!(answer.contains(UPSTREAM_NAME), "{answer}");
    });
}
