//! The editor's laws, on arbitrary bytes and on edits made to its own output.
//!
//! Each run draws new cases. A failure prints its smallest input, which belongs in `editor.rs`.

mod laws;

use proptest::{collection::vec, prelude::*, sample::select};
use resolvkeep_core::text::{self, Memory};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n", "\r\n", " ", "\t", "\u{a0}", "\u{feff}", "#", ";", "nameserver",
    "nameserver ", "nameserver 127.0.0.1\n", "nameserver 192.0.2.1\n", "nameserver ::1\n",
    "127.0.0.1", "127.0.0.10", "127.1", "192.0.2.7", "192.0.2.99", "fe80::1%eth0", ":53", "search ",
    "domain ", "c.test", "options ", "rotate", " ndots:2", "# resolvkeep: pinned ",
    "# resolvkeep: held ", "# resolvkeep: added ", "# resolvkeep: off ", "# resolvkeep: link ",
    "\noptions ", " timeout:1", " timeout:15", "# resolvkeep: following NetworkManager\n",
];

fn piece() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        12 => select(PIECES).prop_map(|piece| piece.as_bytes().to_vec()),
        1 => vec(any::<u8>(), 0..4),
    ]
}

fn any_text() -> impl Strategy<Value = Vec<u8>> {
    vec(piece(), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn laws_hold_for_any_text(text in prop_oneof![any_text(), any::<Vec<u8>>()], choice: u8) {
        laws::check(&text, &laws::rules(choice));
    }

    #[test]
    fn laws_hold_after_edits_to_a_pinned_text(
        text in any_text(),
        edits in vec((any::<usize>(), 0..2usize, vec(piece(), 0..3)), 1..4),
        before: u8,
        after: u8,
    ) {
        let rules = laws::rules(before);
        let memory = Memory::learn(b"nameserver 192.0.2.99\nsearch x\n", &rules).unwrap();
        let pinned = text::pin(&text, &rules, &memory);
        let mut lines: Vec<_> = pinned.split_inclusive(|&b| b == b'\n').map(Vec::from).collect();
        for (at, removed, inserted) in edits {
            let at = at % (lines.len() + 1);
            lines.splice(at..(at + removed).min(lines.len()), inserted);
        }
        laws::check(&lines.concat(), &laws::rules(after));
    }
}
