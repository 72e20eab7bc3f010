//! Whether a binary would run on the node, and the hash by which the node knows it.

use elf::{ElfBytes, abi, endian::AnyEndian};
use sha2::{Digest, Sha512};

use crate::Problem;

/// Each architecture of OpenShift, as its Linux name, its Go name and its ELF machine.
pub const ARCHITECTURES: [(&str, &str, u16); 4] = [
    ("x86_64", "amd64", abi::EM_X86_64),
    ("aarch64", "arm64", abi::EM_AARCH64),
    ("ppc64le", "ppc64le", abi::EM_PPC64),
    ("s390x", "s390x", abi::EM_S390),
];

/// A program has about a dozen.
const MOST_SEGMENTS: usize = 1024;

/// Succeeds for a whole, static ELF program for `architecture`, given by either of its names.
pub fn check_runs_on(binary: &[u8], architecture: &str) -> Result<(), Problem> {
    let cure = "build one with `cargo xtask dist`, and name it with --binary";
    let file = ElfBytes::<AnyEndian>::minimal_parse(binary).ok();
    let table = file.iter().flat_map(ElfBytes::segments).flatten();
    let segments: Vec<_> = table.take(MOST_SEGMENTS + 1).collect();
    if segments.len() > MOST_SEGMENTS {
        return Err(Problem(format!(
            "it has over {MOST_SEGMENTS} segments; {cure}"
        )));
    }
    let is_whole = segments
        .iter()
        .all(|segment| segment.p_offset.saturating_add(segment.p_filesz) <= binary.len() as u64);
    let Some(file) = file.filter(|_| is_whole && !segments.is_empty()) else {
        return Err(Problem(format!("it is not a whole Linux program; {cure}")));
    };
    let built_for = ARCHITECTURES
        .into_iter()
        .find(|&(_, _, machine)| machine == file.ehdr.e_machine);
    if !built_for.is_some_and(|(linux, go, _)| [linux, go].contains(&architecture)) {
        let built_for = built_for.map_or("another architecture", |(linux, ..)| linux);
        return Err(Problem(format!(
            "it is for {built_for}, not {architecture}; give the node's --arch, or a --binary \
             for it"
        )));
    }
    if segments
        .iter()
        .any(|segment| segment.p_type == abi::PT_INTERP)
    {
        return Err(Problem(format!(
            "it is dynamically linked, and the node needs a static one; {cure}"
        )));
    }
    Ok(())
}

/// In hex, as `sha512sum` prints it.
pub fn sha512(binary: &[u8]) -> String {
    let hash = Sha512::digest(binary);
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}
