//! The readers of other programs' config: NetworkManager's, resolved's, nsswitch.conf and hosts.
#![no_main]

mod message;

use std::path::Path;

use resolvkeep_core::{
    nm_config::{NmBuild, NmConfig},
    nsswitch::{Dialect, HostsOrder},
    resolved::{Global, configured_servers},
};

fn check_networkmanager(text: &str) {
    let (mut config, unknown) = (NmConfig::default(), NmBuild::default());
    config.read_snippet(Path::new("a"), text, &unknown);
    for setting in [&config.dns, &config.rc_manager].into_iter().flatten() {
        message::check(&setting.value);
    }
    let once = config.clone();
    config.read_snippet(Path::new("a"), text, &unknown);
    assert_eq!(config, once, "reading a file twice changes nothing");

    config.read_snippet(
        Path::new("b"),
        &format!("{text}\n[.config]\nenable=false\n"),
        &unknown,
    );
    assert_eq!(config, once, "a disabled file counts for nothing");

    let build = NmBuild {
        version: Some("1.42.4".into()),
        enable_tag: Some("a".into()),
    };
    let (mut snippet, mut main) = (NmConfig::default(), NmConfig::default());
    snippet.read_snippet(Path::new("a"), text, &build);
    main.read_main(Path::new("a"), text);
    assert!(
        snippet == main || snippet == NmConfig::default(),
        "a snippet counts whole or not at all"
    );
}

fn check_resolved(input: &[u8]) {
    let admins = configured_servers([input.to_vec()].into_iter());
    let wanted = Global::wanted(&[[127, 0, 0, 1].into()], &[], &[], || None);
    let drop_in = wanted.drop_in(&admins);
    assert_eq!(drop_in.lines().count(), 4, "the admin's words add no line");

    let after = configured_servers([input.to_vec(), drop_in.into_bytes()].into_iter());
    assert_eq!(after[0], "127.0.0.1", "the pin comes first");
    assert!(after[1..].iter().all(|server| admins.contains(server)));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check_networkmanager(&String::from_utf8_lossy(input));
    check_resolved(input);
    let order = |text: &[u8]| HostsOrder::on_host(&[text, b"\n"].concat(), Dialect::New, |_| true);
    let in_hosts = order(b"").hosts_finding(input, "a.test");
    for finding in order(input).finding().into_iter().chain(in_hosts) {
        message::check(finding.message);
    }
});
