//! Holds the editor to the same laws as the property tests do.
#![no_main]

#[path = "../../crates/resolvkeep-core/tests/laws/mod.rs"]
mod laws;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let [choice, text @ ..] = input {
        laws::check(text, &laws::rules(*choice));
    }
});
