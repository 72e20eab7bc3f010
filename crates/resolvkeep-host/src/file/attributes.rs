//! Reading an open file's SELinux label and ACL.

use std::{fs::File, io};

use nix::libc;
use resolvkeep_core::access::Acl;

pub const LABEL_ATTRIBUTE: &str = "security.selinux";

pub fn label(file: &File) -> Option<String> {
    let label = xattr::FileExt::get_xattr(file, LABEL_ATTRIBUTE).ok()??;
    Some(
        String::from_utf8_lossy(&label)
            .trim_end_matches('\0')
            .to_owned(),
    )
}

pub fn acl(file: &File) -> io::Result<Option<Acl>> {
    match xattr::FileExt::get_xattr(file, Acl::ATTRIBUTE) {
        Err(error) if error.raw_os_error() == Some(libc::EOPNOTSUPP) => Ok(None),
        value => Ok(value?.as_deref().and_then(Acl::parse)),
    }
}
