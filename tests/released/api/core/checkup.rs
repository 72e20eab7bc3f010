//! `resolvkeep_core::checkup`.

use resolvkeep_core::{access::Access, checkup, finding::Finding, text::Rules};

const _: fn(&[u8], &Rules) -> Vec<Finding> = checkup::of_text;
const _: fn(&Access, bool) -> Vec<Finding> = checkup::of_access;
const _: &str = checkup::REPAIR;
