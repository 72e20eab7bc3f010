//! The cluster's files read the same however they travel, and an error never quotes them.
#![no_main]

mod message;

use resolvkeep_openshift::cluster::{InstallConfig, hints, service_family};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let plain = InstallConfig::parse(input);
    let problems = [
        plain.clone().err(),
        service_family(input).err(),
        hints(input).err(),
    ];
    for problem in problems.into_iter().flatten() {
        assert!(!problem.to_string().contains("SECRET"), "{problem}");
        message::check(problem);
    }

    let Ok(text) = str::from_utf8(input) else {
        return;
    };
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let marked = format!("\u{feff}{text}");
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(InstallConfig::parse(&utf16), plain);

    // A ConfigMap inside a ConfigMap is not opened, and an escape could spell its key.
    if !text.contains("install-config") && !text.contains('\\') {
        let config_map = json!({ "data": { "install-config": text } }).to_string();
        assert_eq!(InstallConfig::parse(config_map.as_bytes()).ok(), plain.ok());
    }
});
