//! Inputs that are made to be costly, under 1 GiB of address space and 10 s of CPU.

use std::{net::UdpSocket, time::Duration};

use resolvkeep_lab::{process::Ran, *};
use serde_json::{Value, json};

const MIB: usize = 1 << 20;
const BAD_CONFIG: i32 = 78;
const MAIN_FILE: &str = "/etc/resolvkeep/config.toml";

fn limited(arguments: &str) -> Ran {
    run(&format!(
        "prlimit --as=1073741824 --cpu=10 --core=0 resolvkeep {arguments}"
    ))
}

fn save(name: &str, text: impl AsRef<[u8]>) {
    file::put(sandbox::scratch().join(name), text);
}

#[track_caller]
fn is_refused(arguments: &str, code: i32, saying: &str) {
    let ran = limited(arguments);
    assert!(
        ran.stderr.len() < 400,
        "it said {} bytes: {:.400}",
        ran.stderr.len(),
        ran.stderr
    );
    assert_eq!(ran.exits(code, saying).stdout, "");
}

fn numbered(count: usize, entry: impl Fn(usize) -> String) -> String {
    (0..count).map(entry).collect()
}

fn keys(count: usize) -> String {
    numbered(count, |index| format!("k{index}=1\n"))
}

fn under_a_long_table(count: usize) -> String {
    format!("[{}]\n{}", "a".repeat(100_000), keys(count))
}

fn search(count: usize) -> String {
    format!(
        "search=[{}]",
        numbered(count, |index| format!("'d{index}',"))
    )
}

fn ignition_with(field: &str) -> String {
    format!(r#"{{"ignition": {{"version": "3.2.0"}}, {field}}}"#)
}

fn ignition_with_file(path: &str, contents: Value) -> String {
    let storage = json!({ "files": [{ "path": path, "contents": contents }] });
    ignition_with(&format!(r#""storage": {storage}"#))
}

fn gzipped(text: &str) -> Value {
    save("plain", text);
    json!({ "source": format!("data:;base64,{}", sh("gzip < plain | base64 -w0")), "compression": "gzip" })
}

#[test]
fn a_costly_config_is_refused() {
    scenario(|_| {
        let dotted = ".a".repeat(78);
        for (text, saying) in [
            (under_a_long_table(12_000), "over 1000 keys"),
            (under_a_long_table(900), "over 255 bytes"),
            (keys(110_000), "over 1000 keys"),
            (
                numbered(6000, |index| format!("k{index}{dotted}=1\n")),
                "over 1000 keys",
            ),
            (
                format!(
                    "a={}1{}",
                    format!("{{a{dotted}=").repeat(78),
                    "}".repeat(78)
                ),
                "over 1000",
            ),
            (format!("{}=1", "a".repeat(1_000_000)), "over 255 bytes"),
            (format!("mode='{}'", "a".repeat(1_000_000)), "aaa... is not"),
            (search(110_000), "over 32768 list entries"),
            (search(30_000), "over 4096 entries"),
        ] {
            file::put(MAIN_FILE, text);
            is_refused("config", BAD_CONFIG, saying);
        }
    });
}

#[test]
fn fragments_are_limited_in_number_and_in_total() {
    scenario(|_| {
        let fragment = |index: usize| format!("/etc/resolvkeep/config.d/{index:04}.toml");
        for index in 0..1000 {
            file::put(fragment(index), "mode = 'repair'");
        }
        limited("config").exits(0, "0999.toml:1");
        file::put(fragment(1000), "");
        is_refused(
            "config",
            BAD_CONFIG,
            "config.d: it has over 1000 config files",
        );

        sh("rm /etc/resolvkeep/config.d/*");
        for index in 0..5 {
            file::put(fragment(index), "#".repeat(MIB));
        }
        is_refused(
            "config",
            BAD_CONFIG,
            "0004.toml: with it, the config files are over 4 MiB",
        );
    });
}

#[test]
fn a_costly_install_config_is_refused() {
    scenario(|_| {
        let filled = |piece: &str| piece.repeat((16 * MIB - 100) / piece.len());
        let long_tag = format!("%TAG !a! {}\n---\n", "a".repeat(1000));
        for (text, saying) in [
            (format!("[{}a]", filled("a,")), "over 524288 values"),
            (
                format!("{{{}}}", numbered(MIB, |index| format!("k{index}: b,"))),
                "over 524288 values",
            ),
            (
                format!("data:\n install-config: '[{}]'", filled("a,")),
                "over 524288 values",
            ),
            (format!("[[{}a]]", filled("a,")), "over 524288 values"),
            (format!("? [{}a]", filled("a,")), "over 524288 values"),
            (filled("- a\n"), "over 524288 values"),
            (long_tag + &"- !a!b c\n".repeat(500_000), "or 64 MiB"),
            (filled("---\n"), "over 4096 documents"),
            (filled("["), "over 64 deep"),
        ] {
            save("in.yaml", text);
            is_refused("node-ip --install-config in.yaml", 1, saying);
        }
        let text = format!("\u{feff}[{}]", "a,".repeat(3 * MIB));
        save(
            "in.yaml",
            text.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        );
        is_refused("node-ip --network-config in.yaml", 1, "over 524288 values");
    });
}

#[test]
fn a_costly_config_inside_an_ignition_file_is_refused() {
    scenario(|_| {
        save(
            "in.ign",
            ignition_with_file(MAIN_FILE, gzipped(&under_a_long_table(12_000))),
        );
        is_refused("ignition in.ign --no-binary", BAD_CONFIG, "over 1000 keys");
    });
}

#[test]
fn a_costly_ignition_file_is_refused() {
    scenario(|_| {
        let list = |piece: &str| {
            ignition_with(&format!(
                r#""a": [{}1]"#,
                piece.repeat(32 * MIB / piece.len())
            ))
        };
        let parameters = format!(
            "data:a/b{},",
            numbered(500_000, |index| format!(";p{index}=1"))
        );
        let line_feeds = format!("data:;base64,{}", "CgoK".repeat(12 * MIB));
        for (text, saying) in [
            (list(r#"{"a":1},"#), "over 500000 values"),
            (list("[],"), "over 500000 values"),
            (list("1,"), "over 500000 values"),
            (list("["), "over 127 deep"),
            (
                ignition_with_file(MAIN_FILE, json!({ "source": parameters })),
                "over 1024 bytes",
            ),
            (
                ignition_with_file(MAIN_FILE, gzipped(&"\n".repeat(32 * MIB))),
                "over 1 MiB",
            ),
            (
                ignition_with_file("/usr/local/bin/kubelet.sh", json!({ "source": line_feeds })),
                "kubelet.sh are over 1 MiB",
            ),
        ] {
            save("in.ign", text);
            is_refused("ignition in.ign --no-binary --node-ip", 1, saying);
        }
        sh("cp $(command -v resolvkeep) large; truncate -s 65M large");
        is_refused("ignition --binary large", 1, "over 64 MiB");
    });
}

#[test]
fn a_large_ignition_file_with_a_binary_inside_is_read_back() {
    scenario(|_| {
        let entry = |path: String, size: usize| {
            let source = format!("data:;base64,{}", "AAAA".repeat(size / 3));
            json!({ "path": path, "mode": 0o644, "user": { "name": "root" }, "contents": { "source": source } })
        };
        let mut files: Vec<_> = (0..5000)
            .map(|index| entry(format!("/{index}"), 1000))
            .collect();
        files.push(entry("/usr/local/bin/resolvkeep".into(), 7_000_000));
        save(
            "in.ign",
            ignition_with(&format!(r#""storage": {}"#, json!({ "files": files }))),
        );
        let output = limited("ignition in.ign --no-binary").exits(0, "").json();
        // The binary has gone, and the scripts of the rescue and the standby have come.
        assert_eq!(output["storage"]["files"].as_array().unwrap().len(), 5002);
    });
}

#[test]
fn a_search_line_of_a_megabyte_is_edited_with_the_longest_list() {
    scenario(|_| {
        file::put(MAIN_FILE, search(4096));
        file::put(
            file::PATH,
            format!("nameserver {ROUTER}\nsearch{}\n", " aaaaa".repeat(170_000)),
        );
        limited("apply --dry-run").exits(0, "d4095 aaaaa");
    });
}

#[test]
fn doctor_says_what_it_did_not_try() {
    scenario(|_| {
        let servers = numbered(40, |index| format!("nameserver 127.0.0.{}\n", index + 1));
        file::put(file::PATH, servers);
        file::put("/etc/hosts", "#".repeat(16 * MIB + 1));
        let untried = &run("resolvkeep doctor --format json a").json()["lookups"][0]["untried"];
        let expected = [
            "the servers past the first 32",
            "/etc/hosts: it is over 16 MiB",
        ];
        assert_eq!(*untried, json!(expected));

        let domains = numbered(130_000, |index| format!(" d{index}"));
        save("long", format!("nameserver {PIN}\nsearch{domains}\n"));
        limited("--resolv-conf long doctor a")
            .exits(1, "not tried: the search domains past the first 256");

        let socket = UdpSocket::bind((PIN, 53)).unwrap();
        // A reply with no record: the name has no address, so the next domain is tried.
        dns::serve(socket, Duration::from_millis(50), |query| {
            let mut reply = query.to_vec();
            reply[2] |= 0x80;
            reply
        });
        limited("--resolv-conf long doctor a").exits(1, "since time ran out");
    });
}

#[test]
fn doctor_asks_the_most_servers_about_the_most_names() {
    scenario(|_| {
        let servers: Vec<_> = (1..=32).map(|host| format!("127.0.0.{host}")).collect();
        let _silent: Vec<_> = servers
            .iter()
            .map(|server| UdpSocket::bind((server.as_str(), 53)).unwrap())
            .collect();
        file::put(
            file::PATH,
            numbered(32, |index| format!("nameserver {}\n", servers[index])),
        );
        let names = numbered(16, |index| format!(" name{index}.test"));
        let report = limited(&format!("doctor --format json {names}"))
            .exits(1, "")
            .json();
        let lookups = report["lookups"].as_array().unwrap();
        let rows = lookups
            .iter()
            .flat_map(|lookup| lookup["servers"].as_array().unwrap());
        assert_eq!(
            rows.filter(|row| row["result"] == "silent").count(),
            16 * 32
        );
    });
}

#[test]
fn a_lease_on_one_containers_file_does_not_hide_the_others() {
    scenario(|_| {
        file::put(file::PATH, format!("nameserver {PIN}\n"));
        file::put("/run/leased", "nameserver 192.0.2.66\n");
        file::put("/run/stale", "nameserver 192.0.2.67\n");
        // 1024 is F_SETLEASE, and 1 is F_WRLCK.
        let hold_a_lease = r#"$SIG{IO} = "IGNORE"; $| = 1;
            open(F, "+<", "/etc/resolv.conf") or die; fcntl(F, 1024, 1) or die;
            print "up\n"; sleep 999"#;
        file::put("/run/lease.pl", hold_a_lease);
        let start_container = |copy: &str, command: &str| {
            let container = Process::start(&format!(
                "unshare --mount sh -c 'mount --bind {copy} /etc/resolv.conf; {command}'"
            ));
            container.logs("up");
            container
        };
        let _leased = start_container("/run/leased", "exec perl /run/lease.pl");
        let _stale = start_container("/run/stale", "echo up; sleep 999");
        run("resolvkeep doctor").exits(1, "has 192.0.2.67 first");
    });
}

#[test]
fn a_target_that_is_too_large_does_not_come_before_the_pin() {
    scenario(|_| {
        file::put(
            "/run/vpn/resolv.conf",
            format!("nameserver 192.0.2.66\n{}", "#\n".repeat(MIB)),
        );
        sh("chown -R 65534 /run/vpn; ln -sfn /run/vpn/resolv.conf /etc/resolv.conf");
        let daemon = Daemon::start();
        assert!(daemon.warns("file-skipped").contains("over 1 MiB"));
        file::becomes(&[PIN]);
    });
}
