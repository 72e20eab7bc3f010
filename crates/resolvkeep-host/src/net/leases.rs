//! The servers that DHCP clients and resolvconf have on record, whether or not the file has them.

use std::path::Path;

use resolvkeep_core::text::{self, Server};

use crate::file;

const NETWORKD_LEASES: &str = "/run/systemd/netif/leases";
const DHCLIENT_LEASES: [&str; 2] = ["/var/lib/dhcp", "/var/lib/dhclient"];
/// Those of Debian's resolvconf, and of openresolv before and after 3.14.
const RESOLVCONF_RECORDS: [&str; 3] = [
    "/run/resolvconf/interface",
    "/run/resolvconf/interfaces",
    "/run/resolvconf/keys",
];

/// Those of systemd-networkd and dhclient.
pub fn of_dhcp_clients() -> Vec<Server> {
    let of_networkd = files_in(NETWORKD_LEASES).flat_map(|text| last_list(&text, "DNS="));
    let of_dhclient = DHCLIENT_LEASES.into_iter().flat_map(files_in);
    let of_dhclient = of_dhclient.flat_map(|text| last_list(&text, "option domain-name-servers "));
    of_networkd.chain(of_dhclient).collect()
}

pub fn of_resolvconf() -> Vec<Server> {
    let records = RESOLVCONF_RECORDS.into_iter().flat_map(files_in);
    records.flat_map(|text| text::servers(&text)).collect()
}

fn files_in(directory: &str) -> impl Iterator<Item = Vec<u8>> {
    let paths = file::list(Path::new(directory)).unwrap_or_default();
    paths.into_iter().filter_map(|path| file::read(&path).ok())
}

/// The servers on the last line that starts with `key`, since dhclient appends each lease.
fn last_list(text: &[u8], key: &str) -> Vec<Server> {
    let text = String::from_utf8_lossy(text);
    let mut lists = text
        .lines()
        .filter_map(|line| line.trim().strip_prefix(key));
    let words = lists.next_back().unwrap_or_default().split([' ', ',', ';']);
    words
        .filter_map(|word| Server::parse(word.as_bytes()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_lease_counts() {
        let key = "option domain-name-servers ";
        let leases = format!("lease {{\n  {key}::a;\n}}\nlease {{\r\n  {key}::b,::c, junk;\r\n}}");
        let servers = last_list(leases.as_bytes(), key);
        assert_eq!(servers, text::servers(b"nameserver ::b\nnameserver ::c"));
        assert_eq!(last_list(b"\xffDNS=::a\n#DNS=::b", "DNS="), []);
    }
}
