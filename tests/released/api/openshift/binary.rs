//! `resolvkeep_openshift::binary`.

use resolvkeep_openshift::{Problem, binary};

const _: [(&str, &str, u16); 4] = binary::ARCHITECTURES;
const _: fn(&[u8], &str) -> Result<(), Problem> = binary::check_runs_on;
