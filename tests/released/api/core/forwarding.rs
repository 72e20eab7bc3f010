//! `resolvkeep_core::forwarding`.

use resolvkeep_core::{forwarding, text::Server};

const _: fn(&[Server]) -> String = forwarding::for_coredns;
const _: fn(&[Server]) -> String = forwarding::for_unbound;
