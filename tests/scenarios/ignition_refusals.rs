//! `ignition` refuses a config that cannot work, names what does, and writes nothing.

use resolvkeep_lab::*;
use resolvkeep_openshift::NODE_SCRIPT;
use serde_json::{Value, json};

use crate::{
    bootstrap::{entry, installers_config},
    ignition_input::{tiny_program, with_install_config},
};

const BY_URL: &str = "--binary /run/tiny --binary-url http://192.0.2.1/resolvkeep";
const INLINE: &str = "--binary /run/large --no-compress";
const VSPHERE: &str = "platform: {vsphere: {apiVIPs: [192.0.2.5], password: SECRET}}";
const IN_PLACE: &str = "platform: {none: {}}\nbootstrapInPlace: {installationDisk: /dev/sda}";

fn make_binaries() {
    file::put("/run/tiny", tiny_program());
    sh("{ cat /run/tiny; head -c 1000000 /dev/urandom; } > /run/large");
}

#[track_caller]
fn is_refused(input: &str, flags: &str, words: &[&str]) {
    file::put("/run/files/in.ign", input);
    file::put("/run/files/old.ign", "old");
    for output in ["in.ign", "old.ign", "new.ign", "-"] {
        let mut ran = run(&format!(
            "cd /run/files; resolvkeep ignition in.ign -o {output} {flags}"
        ));
        for word in words {
            ran = ran.exits(1, word);
        }
        assert!(ran.stdout.is_empty() && !ran.stderr.contains("SECRET"));
    }
    assert_eq!(sh("ls -A /run/files"), "in.ign\nold.ign");
    assert_eq!(file::read("/run/files/old.ign"), "old");
    assert!(file::read("/run/files/in.ign") == input);
}

fn is_taken(input: &str, flags: &str) -> bool {
    file::put("/run/in.ign", input);
    let command = "resolvkeep ignition /run/in.ign -o /run/out.ign";
    run(&format!("{command} {flags}")).code == 0
}

fn with_file(mut config: Value, file: Value) -> String {
    let files = config["storage"]["files"].as_array_mut().unwrap();
    files.push(file);
    config.to_string()
}

/// Has a file that no compression shrinks.
fn padded(install_config: &str, bytes: usize) -> String {
    let random = sh(&format!("head -c {bytes} /dev/urandom | base64 -w0"));
    let contents = json!({ "source": format!("data:;base64,{random}") });
    let file = json!({ "path": "/padding", "contents": contents });
    with_file(with_install_config(install_config), file)
}

#[test]
fn a_config_that_would_not_fit_is_refused() {
    scenario(|_| {
        make_binaries();
        let discovery = json!({
            "ignition": { "version": "3.1.0" },
            "systemd": { "units": [{ "name": "agent.service", "contents": "# SECRET" }] },
        });
        for (input, limit) in [
            (with_install_config(VSPHERE), "Secret of 1 MiB"),
            (with_install_config(IN_PLACE), "256 KiB"),
            (discovery, "256 KiB"),
        ] {
            let input = input.to_string();
            is_refused(&input, INLINE, &[limit, "`--binary-url URL`", "--force"]);
            assert!(is_taken(&input, BY_URL));
            assert!(is_taken(&input, &format!("{INLINE} --force")));
            // That output has the binary inside, which the URL now replaces.
            assert!(is_taken(&file::read("/run/out.ign"), BY_URL));
        }
        run(&format!("resolvkeep ignition --discovery {INLINE}")).exits(1, "`--binary-url URL`");
        for other in ["{vsphere: {}}", "{baremetal: {apiVIP: 192.0.2.5}}"] {
            let input = with_install_config(&format!("platform: {other}"));
            assert!(is_taken(&input.to_string(), INLINE), "{other}");
        }
    });
}

/// The largest config that is taken, to within 1 KiB of padding, is left in `/run/out.ign`.
fn find_the_largest(install_config: &str) {
    let (mut taken, mut refused) = (0, 1 << 20);
    while refused - taken > 1024 {
        let middle = (taken + refused) / 2;
        if is_taken(&padded(install_config, middle), BY_URL) {
            taken = middle;
        } else {
            refused = middle;
        }
    }
    let too_large = padded(install_config, refused + 1024);
    is_refused(&too_large, BY_URL, &["even with --binary-url"]);
}

#[track_caller]
fn nearly_fills(limit: usize, pack: &str) {
    let size = sh(&format!("{pack} < /run/out.ign | wc -c"));
    let size: usize = size.parse().unwrap();
    // The rest is for the archive's headers, or for the installer's last manifest.
    assert!((limit / 100 * 95..limit - 1024).contains(&size), "{size}");
}

#[test]
fn the_largest_config_that_is_taken_fits_and_nearly_fills_the_real_limit() {
    scenario(|_| {
        make_binaries();
        find_the_largest(VSPHERE);
        nearly_fills(1 << 20, "cat");
        find_the_largest(IN_PLACE);
        nearly_fills(256 << 10, "gzip");
    });
}

#[test]
#[ignore = "xz comes from conda-forge: `cargo xtask matrix` runs it"]
fn the_largest_config_for_a_live_iso_also_fits_as_coreos_installer_packs_it() {
    let xz = packages::from_conda_forge("xz").unwrap();
    scenario(|_| {
        make_binaries();
        find_the_largest(IN_PLACE);
        nearly_fills(256 << 10, &format!("{} -9 --check=crc32", xz.display()));
    });
}

#[test]
fn a_config_that_is_not_the_bootstrap_nodes_is_refused() {
    scenario(|_| {
        make_binaries();
        let pointer = |others: Value| {
            json!({ "ignition": { "version": "3.2.0", "config": others } }).to_string()
        };
        let pool = json!({ "source": "https://api-int.SECRET.test:22623/config/worker" });
        let served = json!({ "source": "https://SECRET.test/bootstrap.ign" });
        let secret = json!({ "kind": "Secret", "data": { "userData": "SECRET" } });
        for (input, cause) in [
            (pointer(json!({ "merge": [pool] })), "pointer config"),
            (pointer(json!({ "replace": pool })), "pointer config"),
            (pointer(json!({ "replace": served })), "that it points to"),
            (
                with_file(installers_config(), entry(NODE_SCRIPT, "")),
                "a cluster node's",
            ),
            (secret.to_string(), "it is a Secret"),
            (
                json!({ "kind": "List", "items": [secret] }).to_string(),
                "it is a Secret",
            ),
            (
                "kind: Secret\ndata:\n  userData: SECRET\n".into(),
                "it is a Secret",
            ),
            (
                "kind: MachineConfig\nspec: {}\n".into(),
                "it is a MachineConfig",
            ),
        ] {
            for flags in ["--no-binary", "--no-binary --force --discovery"] {
                is_refused(&input, flags, &[cause, "`resolvkeep machineconfig"]);
            }
        }

        let stub = pointer(json!({ "merge": [served] }));
        is_refused(&stub, BY_URL, &["that it points to", "--force"]);
        assert!(is_taken(&stub, "--no-binary --force"));

        let marker = entry("/opt/openshift/assisted-install-bootstrap", "");
        let assisted = with_file(with_install_config(VSPHERE), marker);
        is_refused(&assisted, BY_URL, &["fetches no file", "--discovery"]);
        for bootstraps in [assisted.clone(), installers_config().to_string()] {
            is_refused(&bootstraps, "--no-binary --discovery", &["Leave that flag"]);
        }
        assert!(is_taken(&assisted, INLINE));
    });
}
