//! A config is refused in one short line, or its settings read the same once written out.
#![no_main]

mod message;

use resolvkeep_core::settings::{ConfigError, Settings, parse_fragment};

fn load(bytes: &[u8]) -> Result<Settings, ConfigError> {
    Settings::merge(parse_fragment("a.toml".as_ref(), bytes)?)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match load(input) {
        Ok(settings) => {
            let written = settings.to_toml();
            assert_eq!(load(written.as_bytes()).unwrap().to_toml(), written);
            load(settings.describe().as_bytes()).unwrap();
        }
        Err(error) => message::check(error),
    }
});
