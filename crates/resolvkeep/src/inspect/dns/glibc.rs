//! Looking a name up as programs do.

use std::{net::IpAddr, process::Stdio, time::Instant};

use super::{Answer, SearchList, search_list::Environment};

/// The search list that glibc would have in this process, with this text in the file.
pub fn search_list(resolv_conf: &[u8]) -> SearchList {
    let mut environment = Environment::default();
    let host_name = nix::unistd::gethostname().unwrap_or_default();
    environment.host_name = host_name.to_string_lossy().into_owned();
    environment.local_domain = std::env::var("LOCALDOMAIN").ok();
    environment.options = std::env::var("RES_OPTIONS").unwrap_or_default();
    SearchList::read(resolv_conf, &environment)
}

/// Through `getent`, because a static binary crashes in NSS. `None` if there is no `getent`.
pub async fn ask(name: &str, deadline: Instant) -> Option<Answer> {
    let mut getent = tokio::process::Command::new("getent");
    getent
        .args(["ahosts", "--", name])
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let Ok(output) = tokio::time::timeout_at(deadline.into(), getent.output()).await else {
        return Some(Answer::Silent);
    };
    let listing = match &output {
        Ok(output) => String::from_utf8_lossy(&output.stdout),
        Err(error) => {
            tracing::debug!("cannot run getent: {error}");
            return None;
        }
    };
    let mut addresses: Vec<IpAddr> = listing
        .lines()
        .filter_map(|line| line.split([' ', '%']).next()?.parse().ok())
        .collect();
    addresses.dedup();
    Some(if addresses.is_empty() {
        Answer::NoSuchName
    } else {
        Answer::Addresses(addresses)
    })
}
