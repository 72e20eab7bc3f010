//! The assisted and agent-based installers: from a discovery config to the one bootstrap host.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    thread::{self, JoinHandle},
};

use resolvkeep_lab::{
    machine::{DOWNLOAD, ROOT},
    *,
};
use serde_json::{Value, json};

use crate::{
    bootstrap::{run_ignition, save},
    installing::{SCRIPT, SCRIPT_PATH},
    units::KEEP_NM_OFF,
};

const BINARY: &str = "/usr/local/bin/resolvkeep";
/// The quote, the brackets and the `$` must reach the server as they are.
const URL_PATH: &str = "/it's[1]$HOME/resolvkeep";
/// Its ISO is nothing but the config.
const COREOS_INSTALLER: &str = r#"#!/bin/sh
case "$*" in
"iso ignition show agent.x86_64.iso") cat agent.x86_64.iso ;;
"iso ignition embed --force --ignition-file agent.ign agent.x86_64.iso") cp agent.ign agent.x86_64.iso ;;
*) exit 2 ;;
esac
"#;

fn tools() -> [PathBuf; 2] {
    ["curl", "jq"].map(|name| packages::from_conda_forge(name).unwrap())
}

/// Adds curl to the machine, and runs commands of the manual that have it fetch from [`serve`].
fn follow_the_manual(commands: &str) {
    let [curl, jq] = tools();
    sh(&format!(
        "ln -s {} {} bin
         cd {ROOT}; mkdir -p opt/curl; mount --bind -o ro {} opt/curl; ln -s /opt/curl/bin/curl usr/bin",
        curl.display(),
        jq.display(),
        curl.ancestors().nth(2).unwrap().display()
    ));
    let path = URL_PATH.replace('$', r"\$");
    sh(&format!(
        "export no_proxy=127.0.0.1
         URL=\"http://127.0.0.1:8080{path}\" SERVICE=http://127.0.0.1:8090 TOKEN=a INFRA_ENV_ID=b
         {commands}"
    ));
}

fn head_of(request: &mut impl BufRead) -> Vec<String> {
    let lines = request.lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect()
}

/// Takes one request, as the assisted installer's service would, and gives the override in it.
fn start_the_service() -> JoinHandle<String> {
    let listener = TcpListener::bind("127.0.0.1:8090").unwrap();
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let mut request = BufReader::new(&stream);
        let head = head_of(&mut request);
        assert_eq!(
            head[0],
            "PATCH /api/assisted-install/v2/infra-envs/b HTTP/1.1"
        );
        let mut values = serde_json::Deserializer::from_reader(request).into_iter();
        let body: Value = values.next().unwrap().unwrap();
        stream.write_all(b"HTTP/1.0 201 Created\r\n\r\n").unwrap();
        body["ignition_config_override"].as_str().unwrap().into()
    })
}

/// Answers each request for [`URL_PATH`] with what the machine's `file` then holds.
fn serve(file: &'static str) {
    let answer = move |mut stream: TcpStream| -> io::Result<()> {
        let head = head_of(&mut BufReader::new(&stream));
        assert_eq!(head[0], format!("GET {URL_PATH} HTTP/1.1"));
        stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n")?;
        stream.write_all(&fs::read(file)?)
    };
    let listener = TcpListener::bind("127.0.0.1:8080").unwrap();
    thread::spawn(move || listener.incoming().flatten().try_for_each(answer));
}

fn service(command: &str) -> String {
    format!("[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart={command}\n")
}

fn discovery_config() -> Value {
    let agent = service("/bin/true") + "[Install]\nWantedBy=multi-user.target\n";
    json!({
        "ignition": { "version": "3.1.0" },
        "systemd": { "units": [{ "name": "agent.service", "enabled": true, "contents": agent }] },
    })
}

/// Boots the machine's `/root/out.ign`, and sees that a host which is only discovered is a stock one.
fn discover(machine: &mut Machine) {
    run_ignition();
    machine.boot();
    assert_eq!(machine.property("agent", "ActiveState"), "active");
    machine.sh("systemctl restart NetworkManager; nm-online");
    file::becomes(&[ROUTER]);
    assert!(!file::exists(BINARY) && !file::exists("/run/resolvkeep"));
    let ours = "systemctl list-units --no-legend 'resolvkeep*'";
    assert_eq!(machine.sh(ours), "");
}

/// Does what the assisted installer does, in its order. `bootkube` gets one try.
fn make_it_the_bootstrap(machine: &Machine, script: &str, bootkube: &str) {
    file::put_with_mode(SCRIPT_PATH, script, 0o755);
    file::put("/etc/systemd/system/bootkube.service", service(bootkube));
    machine.sh(&format!(
        "cd /; {KEEP_NM_OFF}; systemctl daemon-reload
         systemctl restart NetworkManager; systemctl start bootkube"
    ));
}

#[track_caller]
fn the_daemon_takes_over(machine: &Machine) {
    let bootkube =
        format!("/bin/sh -c 'systemctl is-active resolvkeep-wait && getent hosts {API_INT}'");
    make_it_the_bootstrap(machine, SCRIPT, &bootkube);
    assert_eq!(
        machine.property("resolvkeep-discovery", "ActiveState"),
        "active"
    );
    assert!(!file::exists(SCRIPT_PATH));
    machine.give_networkmanager("192.0.2.2");
    file::becomes(&[PIN, "192.0.2.2"]);
}

#[test]
#[ignore = "curl and jq come from conda-forge: `cargo xtask matrix` runs it"]
fn the_infra_envs_override_acts_only_on_the_host_that_becomes_the_bootstrap() {
    tools();
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
        let service = start_the_service();
        follow_the_manual(manual::block("assisted-override"));
        let received = service.join().unwrap();
        assert!(received.starts_with(r#"{"ignition":{"version":"3.1.0"}"#));
        file::put("/run/received.ign", received);
        // The service merges it by Ignition's rules.
        let mut config = discovery_config();
        let source = format!("data:;base64,{}", sh("base64 -w0 /run/received.ign"));
        config["ignition"]["config"] = json!({ "merge": [{ "source": source }] });
        file::put(format!("{ROOT}/root/out.ign"), config.to_string());
        // No server runs yet, so no host can have fetched anything.
        discover(&mut machine);

        serve(DOWNLOAD);
        the_daemon_takes_over(&machine);
    });
}

#[test]
fn the_agent_isos_own_config_takes_the_binary_from_the_image() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
        save("agent.ign", &discovery_config());
        sh(&format!(
            "cp {ROOT}/root/resolvkeep {ROOT}/usr/bin
             resolvkeep ignition agent.ign -o once.ign --no-binary --with-dispatch
             resolvkeep ignition once.ign -o {ROOT}/root/out.ign --no-binary --with-dispatch
             cmp once.ign {ROOT}/root/out.ign"
        ));
        discover(&mut machine);
        the_daemon_takes_over(&machine);
        assert_eq!(
            machine.property("resolvkeep-dispatch", "ActiveState"),
            "active"
        );
    });
}

#[test]
#[ignore = "curl and jq come from conda-forge: `cargo xtask matrix` runs it"]
fn after_any_fault_the_bootstrap_host_goes_on_with_the_installers_script() {
    tools();
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
        save("agent.x86_64.iso", &discovery_config());
        let stand_in = sandbox::scratch().join("bin/coreos-installer");
        file::put_with_mode(stand_in, COREOS_INSTALLER, 0o755);
        follow_the_manual(manual::block("agent-iso"));
        sh(&format!("cp agent.x86_64.iso {ROOT}/root/out.ign"));
        discover(&mut machine);
        machine.sh("sed -i s/^patience=60/patience=0/ /usr/local/bin/resolvkeep-discovery");
        let goes_on = |script: &str, said: &str| {
            machine.sh("systemctl stop resolvkeep-discovery; systemctl reset-failed");
            make_it_the_bootstrap(&machine, script, "/bin/true");
            machine.journal_says("-u resolvkeep-discovery", said);
            assert_eq!(file::read(SCRIPT_PATH), script);
            machine
                .run("systemctl is-enabled resolvkeep")
                .exits(1, "disabled");
        };

        goes_on("#!/bin/sh\n# resolv.conf\n", "runs no local resolver");
        // Nothing listens there. The later fetches get through without it.
        machine.sh("systemctl set-environment HTTP_PROXY=http://127.0.0.1:3128");
        goes_on(SCRIPT, "cannot fetch resolvkeep (curl: ");
        machine.journal_says("-u resolvkeep-discovery", "3128");
        file::put("/run/served", "#!/bin/sh\ntouch /run/it-ran\n");
        serve("/run/served");
        goes_on(SCRIPT, "has the wrong SHA-512");
        assert!(!file::exists("/run/it-ran"));
        assert_eq!(
            machine.sh("ls -A /usr/local/bin"),
            "resolvkeep-discovery\nresolvkeep-rescue"
        );
        fs::copy(DOWNLOAD, "/run/served").unwrap();
        file::put("/etc/resolvkeep/config.toml", "typo");
        goes_on(SCRIPT, "resolvkeep.service has not started");
        file::becomes(&[PIN, ROUTER]);
    });
}
