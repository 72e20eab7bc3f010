//! A node with no layered image, which fetches the binary with real curl or podman.

use std::{fs, path::PathBuf, time::Duration};

use resolvkeep_lab::{machine::ROOT, router::DNSMASQ, *};
use serde_json::{Value, json};

use super::{
    NODE, kubelet_starts_with_the_pin, machine_config_with, operator,
    server::{LOGIN_IN_BASE64, SERVER, Server},
    stock, the_prepender_keeps_the_file, with_the_pin_always_first,
};

const STORE: &str = "/var/lib/resolvkeep";
/// A shell, systemd or curl would each change some of this.
const AWKWARD_PATH: &str = r#"/SECRET/$(id)`id`${HOME}%25n'a'"b"\n{c,d}[1-2];e?token=SECRET&f"#;
/// A program that is not the verified one. It leaves this file if it is ever run.
const IMPOSTOR: &str = "#!/bin/sh\ntouch /run/impostor-ran\necho resolvkeep 0\n";

fn tools() -> [(&'static str, PathBuf); 3] {
    ["curl", "podman", "crun"].map(|name| (name, packages::from_conda_forge(name).unwrap()))
}

struct Node {
    machine: Machine,
    server: Server,
    resource: Option<Value>,
    _coredns: Process,
}

impl Node {
    fn prepare(host: &mut Host) -> Self {
        let machine = Machine::prepare_rhcos(host);
        stock::lay_out();
        for (name, program) in tools() {
            let prefix = program.ancestors().nth(2).unwrap().display();
            sh(&format!(
                "cd {ROOT}; mkdir -p opt/{name}; mount --bind -o ro {prefix} opt/{name}
                 ln -s /opt/{name}/bin/{name} usr/bin"
            ));
        }
        // On RHCOS, sh is bash.
        sh(&format!(
            "cd {ROOT}; ln -s /opt/podman/bin/conmon usr/bin; ln -sf bash usr/bin/sh"
        ));
        // Each boot then has a journal of its own.
        sh(&format!("rm -rf {ROOT}/var/log/journal"));
        // conda-forge's config names files by the path at which it was installed.
        let containers_conf = format!("{ROOT}/opt/podman/share/containers/containers.conf");
        sandbox::bind("/dev/null", containers_conf);
        // The image's own registry does not exist, as in a disconnected cluster.
        let registries = format!(
            "[[registry]]\nlocation = 'far.test/tools'\nmirror-by-digest-only = true\n\
             [[registry.mirror]]\nlocation = '{SERVER}/mirror'\ninsecure = true\n"
        );
        let policy = json!({ "default": [{ "type": "insecureAcceptAnything" }] });
        let pull_secret = json!({ "auths": { SERVER: { "auth": LOGIN_IN_BASE64 } } });
        let storage = "[storage]\ndriver = 'vfs'\nrunroot = '/run/containers/storage'\n\
                       graphroot = '/var/lib/containers/storage'\n";
        for (path, text) in [
            ("etc/containers/registries.conf", registries),
            ("etc/containers/policy.json", policy.to_string()),
            ("etc/containers/storage.conf", storage.into()),
            ("var/lib/kubelet/config.json", pull_secret.to_string()),
        ] {
            file::put(format!("{ROOT}/{path}"), text);
        }
        let coredns = Process::start(&format!(
            "{DNSMASQ} --listen-address={NODE} --no-resolv --server={ROUTER} \
             --local=/cluster.test/ --host-record={API_INT},192.0.2.5"
        ));
        coredns.logs("started");
        Self {
            machine,
            server: Server::behind(host.router.as_ref().unwrap()),
            resource: None,
            _coredns: coredns,
        }
    }

    /// The operator swaps the MachineConfig for one with these flags, or for none.
    fn apply(&mut self, flags: Option<&str>) {
        self.resource.iter().for_each(operator::roll_back);
        self.resource = flags.map(machine_config_with);
        self.resource.iter().for_each(operator::roll_out);
    }

    fn boot(&mut self) {
        self.machine.power_on();
        kubelet_starts_with_the_pin(&self.machine);
    }

    fn power_off(&mut self) {
        assert!(!self.machine.sh("journalctl -o export").contains("SECRET"));
        assert!(!file::exists("/run/impostor-ran"));
        self.machine.power_off();
        ostree::has_unmounted_var();
        sh("ip link delete br-ex || true");
    }

    #[track_caller]
    fn daemon_runs(&self, binary: &[u8]) {
        self.machine.unit_becomes("resolvkeep", "active");
        self.machine.unit_becomes("resolvkeep-fetch", "inactive");
        eventually("the daemon keeps the file", || {
            file::text().contains("# resolvkeep: following")
        });
        let pid = self.machine.property("resolvkeep", "MainPID");
        assert!(fs::read(format!("/proc/{pid}/exe")).unwrap() == binary);
        assert_eq!(self.machine.sh(&format!("ls {STORE} | wc -l")), "1");
    }

    /// Since the boot, the fetch has logged one error with each of `causes`, and no other.
    #[track_caller]
    fn has_complained_of(&self, causes: &[&str]) {
        let errors = "-t resolvkeep-fetch -p err";
        self.machine.journal_says(errors, causes.last().unwrap());
        let lines = self.machine.sh(&format!("journalctl -o cat {errors}"));
        assert_eq!(lines.lines().count(), causes.len(), "{lines}");
        for (line, cause) in lines.lines().zip(causes) {
            assert!(line.contains(cause), "{lines}");
        }
        assert!(file::text().starts_with(stock::HEADER));
    }

    /// The server answers only now, and no lookup fails while the daemon takes over.
    fn takes_over_once_the_server_answers(&self, binary: &[u8]) {
        assert!(file::text().starts_with(stock::HEADER));
        eventually("the node's resolver answers", || dns::resolves(API_INT));
        let reader = Reader::start();
        with_the_pin_always_first(|| {
            self.server.set_hanging(false);
            self.daemon_runs(binary);
        });
        let tally = reader.stop();
        println!("{} of {} lookups failed", tally.failed, tally.lookups);
        assert_eq!(tally.failed, 0);
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if std::thread::panicking() && !file::exists(ROOT) {
            eprintln!(
                "{}",
                self.machine.run("journalctl -u resolvkeep-fetch").stdout
            );
        }
    }
}

/// The binary under test, made distinct by bytes that nothing loads.
fn release(number: u8) -> Vec<u8> {
    [fs::read(binary()).unwrap(), vec![number]].concat()
}

/// The start of the binary, with s390x as its ELF machine.
fn for_another_architecture() -> Vec<u8> {
    let mut start = release(0)[..4096].to_vec();
    start[18..20].copy_from_slice(&22_u16.to_le_bytes());
    start
}

/// Packs an image for two architectures, puts it on the mirror, and gives the flag that names it.
fn publish_image(server: &Server, binary: &[u8]) -> String {
    let work = sandbox::scratch().join("image");
    file::put(work.join("own/resolvkeep"), binary);
    file::put(work.join("other/resolvkeep"), for_another_architecture());
    let digest = sh(&format!(
        "cd image
         for to in own other; do
           touch $to/LICENSE $to/THIRD-PARTY-NOTICES.txt $to/COPYRIGHT-library.html
         done
         sh {}/dist/pack-image.sh image.tar s390x=other $(uname -m)=own
         tar -xf image.tar",
        workspace().display()
    ));
    server.push("mirror/resolvkeep", &work);
    format!("--binary-image far.test/tools/resolvkeep:1@{digest}")
}

/// The flags for a URL on `server_name` that is to serve `binary`.
fn url_flags(server_name: &str, binary: &[u8]) -> String {
    let url = format!("http://user:SECRET@{server_name}{AWKWARD_PATH}");
    file::put(sandbox::scratch().join("url"), url);
    file::put(sandbox::scratch().join("served"), binary);
    r#"--binary-url "$(cat url)" --binary served"#.into()
}

/// A first boot, a reboot, an upgrade and a roll-back. `publish` serves a binary, and gives its flags.
fn lives_a_whole_life(mut node: Node, publish: impl Fn(&Server, &[u8]) -> String) {
    for number in [1, 2] {
        let binary = release(number);
        node.apply(Some(&publish(&node.server, &binary)));
        node.server.set_hanging(true);
        node.boot();
        node.takes_over_once_the_server_answers(&binary);
        node.machine.sh("resolvkeep is-keeping");
        assert_eq!(node.machine.sh("podman images -aq; podman ps -aq"), "");
        node.power_off();

        if number == 1 {
            let connections = node.server.connections();
            node.boot();
            node.daemon_runs(&binary);
            assert_eq!(node.server.connections(), connections);
            node.power_off();
        }
    }

    node.apply(None);
    node.boot();
    let leftovers = "find /etc /run /var/lib /var/usrlocal -path '*resolvkeep*' ! -type d";
    assert_eq!(node.machine.run(leftovers).stdout, "");
    assert!(!file::exists(STORE));
    the_prepender_keeps_the_file(&node.machine);
}

#[test]
#[ignore = "podman and curl come from conda-forge: `cargo xtask matrix` runs it"]
fn an_image_comes_from_the_mirror_with_the_pull_secret() {
    tools();
    systemd_scenario(|host| {
        let node = Node::prepare(host);
        node.server.listen(host.router.as_ref().unwrap());
        lives_a_whole_life(node, publish_image);
    });
}

#[test]
#[ignore = "podman and curl come from conda-forge: `cargo xtask matrix` runs it"]
fn a_url_comes_through_the_proxy() {
    tools();
    systemd_scenario(|host| {
        let node = Node::prepare(host);
        node.server.listen(host.router.as_ref().unwrap());
        let proxy = format!("HTTP_PROXY=http://proxy:SECRET@{SERVER}\n");
        file::put(format!("{ROOT}/etc/mco/proxy.env"), proxy);
        lives_a_whole_life(node, |server, binary| {
            server.put(&format!("http://far.test{AWKWARD_PATH}"), binary.into());
            url_flags("far.test", binary)
        });
    });
}

#[test]
#[ignore = "podman and curl come from conda-forge: `cargo xtask matrix` runs it"]
fn a_bad_server_or_a_damaged_binary_leaves_a_stock_node_until_it_is_mended() {
    tools();
    systemd_scenario(|host| {
        let mut node = Node::prepare(host);
        let binary = release(1);
        node.apply(Some(&url_flags(SERVER, &binary)));
        node.boot();
        let is_down = format!("from http://{SERVER} cannot be fetched: curl: (7)");
        node.has_complained_of(&[&is_down]);

        // The stop and the start spare us the pause, which has grown while the boot went on.
        node.machine.sh("systemctl stop resolvkeep");
        node.machine.unit_becomes("resolvkeep-fetch", "inactive");
        node.server.put(AWKWARD_PATH, IMPOSTOR.into());
        let router = host.router.as_ref().unwrap();
        node.machine.outside(|| node.server.listen(router));
        node.machine.sh("systemctl start resolvkeep");
        eventually("it has tried again", || node.server.connections() >= 2);
        node.server.set_hanging(true);
        let errors = "journalctl -o cat -t resolvkeep-fetch";
        eventually_after(Duration::from_secs(30), "curl has given up", || {
            node.machine.sh(errors).contains("curl: (28)")
        });
        node.has_complained_of(&[&is_down, "has the wrong SHA-512", "curl: (28)"]);
        node.server.put(AWKWARD_PATH, binary.clone());
        node.takes_over_once_the_server_answers(&binary);

        // A running program cannot be written to, so each of these replaces it.
        file::put("/run/impostor", IMPOSTOR);
        for damage in ["head -c -1 resolvkeep", "cat /run/impostor", "true"] {
            node.server.set_hanging(true);
            node.machine.run(&format!(
                "cd {STORE}/*; {damage} >new; chmod +x new; sha512sum <new | cut -d' ' -f1 >sha512
                 mv new resolvkeep; systemctl restart resolvkeep"
            ));
            let status = node.machine.run("resolvkeep status");
            status.exits(203, "has changed since it was verified");
            eventually("the prepender is back", || {
                file::text().starts_with(stock::HEADER)
            });
            node.takes_over_once_the_server_answers(&binary);
        }
        node.power_off();
    });
}

#[test]
#[ignore = "podman and curl come from conda-forge: `cargo xtask matrix` runs it"]
fn a_wrong_image_or_a_truncated_binary_boots_as_a_stock_node() {
    tools();
    systemd_scenario(|host| {
        let mut node = Node::prepare(host);
        node.server.listen(host.router.as_ref().unwrap());
        node.apply(Some(&publish_image(
            &node.server,
            &for_another_architecture(),
        )));
        node.boot();
        node.has_complained_of(&["is no program for this node's architecture"]);
        node.machine.unit_becomes("resolvkeep-fetch", "failed");
        assert_eq!(node.machine.sh(&format!("ls {STORE}")), "");
        node.power_off();

        let binary = release(1);
        let flags = publish_image(&node.server, &binary);
        node.apply(Some(&flags));
        node.boot();
        node.daemon_runs(&binary);
        // The mirror serves only the archive's blobs, so podman reads its layout here.
        let archive = sandbox::scratch().join("image/image.tar");
        node.machine.sh(&format!(
            "id=$(podman pull -q oci-archive:{}); podman rmi $id",
            archive.display()
        ));
        node.power_off();

        // The mirror now gives other bytes for the image's digest.
        sh(&format!("truncate -s -1 {ROOT}{STORE}/*/resolvkeep"));
        let (_, digest) = flags.split_once('@').unwrap();
        let forged = json!({ "schemaVersion": 2, "manifests": [] }).to_string();
        let path = format!("/v2/mirror/resolvkeep/manifests/{digest}");
        node.server.put(&path, forged.into());
        node.boot();
        node.has_complained_of(&["cannot be fetched"]);
        node.machine.journal_says("-u resolvkeep-fetch", "digest");
        node.machine
            .journal_says("-u resolvkeep", "has changed since it was verified");
        the_prepender_keeps_the_file(&node.machine);
        node.power_off();
    });
}
