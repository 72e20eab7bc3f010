//! A config that we accept takes every edit, and then reads back with those edits in it.
#![no_main]

mod message;

use resolvkeep_openshift::{
    ignition::{Config, Contents},
    kubelet,
};

fn check_patch(script: &[u8]) {
    let Ok(script) = str::from_utf8(script) else {
        return;
    };
    match kubelet::patch(script, "rk") {
        Ok(patched) => assert_eq!(kubelet::patch(&patched, "rk").as_ref(), Ok(&patched)),
        Err(problem) => message::check(problem),
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    check_patch(input);
    let mut config = match Config::parse(input) {
        Ok(config) => config,
        Err(problem) => {
            assert!(!problem.to_string().contains("SECRET"), "{problem}");
            return message::check(problem);
        }
    };
    let untouched = config.file(kubelet::SCRIPT);
    match &untouched {
        Ok(script) => check_patch(script.as_deref().unwrap_or_default()),
        Err(problem) => message::check(problem),
    }

    config.put_file("/a", 0o644, &Contents::Plain(input));
    config.put_file("/b", 0o755, &Contents::Gzipped(input));
    config.remove_file("/c");
    config.put_unit("a.service", "text", true);
    config.put_drop_in("b.service", "a.conf", "text");
    config.remove_unit("c.service");

    let again = Config::parse(&config.to_bytes()).unwrap();
    assert_eq!(again.file("/a"), Ok(Some(input.to_vec())));
    assert_eq!(again.file("/b"), Ok(Some(input.to_vec())));
    assert_eq!(again.file("/c"), Ok(None));
    assert_eq!(again.file(kubelet::SCRIPT), untouched);
});
