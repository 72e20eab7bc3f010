//! A whole resolv.conf for containers with networks of their own.
//!
//! There a loopback address is the container itself, and none of the host's interfaces exists.

use super::{Rules, Server, each_option, line, options, search, upstreams};

const HEADER: &[u8] = b"# Written by resolvkeep: for containers with networks of their own.\n";
/// glibc and musl use no more, and kubelet warns of a fourth at each pod.
const MOST_SERVERS: usize = 3;

/// The pins that a container can reach, then `servers`, and the search list and options of the host.
pub fn for_containers(hosts_text: &[u8], servers: &[Server], rules: &Rules) -> Vec<u8> {
    let pins = rules.pins.iter().map(|&pin| Server::from(pin));
    let pins: Vec<_> = pins.filter(is_in_reach).collect();
    // With no pin in reach, `max_nameservers` would only take the names that still resolve.
    let room = match rules.max_nameservers {
        Some(most) if !pins.is_empty() => most.min(MOST_SERVERS),
        _ => MOST_SERVERS,
    };
    let others = servers.iter().filter(|server| is_in_reach(server));

    let mut text = HEADER.to_vec();
    text.extend(pins.iter().chain(others).take(room).flat_map(Server::line));
    let search_line = line::split(hosts_text).rfind(|line| line::is_search_line(line));
    text.extend(search::lines(
        &rules.search,
        search_line.unwrap_or_default(),
    ));
    text.extend(options_lines(hosts_text, rules));
    text
}

fn is_in_reach(server: &Server) -> bool {
    server.can_be_asked() && server.zone.is_empty() && !server.is_loopback()
}

fn options_lines(hosts_text: &[u8], rules: &Rules) -> Vec<u8> {
    // `trust-ad` was then meant for a cache on the host, and not for servers across a network.
    let has_only_a_cache = upstreams(hosts_text, rules).iter().all(Server::is_loopback);
    let theirs: Vec<_> = each_option(hosts_text)
        .filter(|word| word.iter().all(u8::is_ascii_graphic))
        .filter(|&word| !(has_only_a_cache && word == b"trust-ad"))
        .collect();
    if !rules.options.is_empty() {
        options::lines(&rules.options, theirs)
    } else if theirs.is_empty() {
        Vec::new()
    } else {
        [b"options ", theirs.join(&b' ').as_slice(), b"\n"].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;

    fn without_header(hosts_text: &str, rules: &Rules) -> String {
        let servers = "nameserver fe80::1%eth0\nnameserver ::a\nnameserver ::b\nnameserver ::c\nnameserver ::d";
        let servers = text::servers(servers.as_bytes());
        let whole = for_containers(hosts_text.as_bytes(), &servers, rules);
        String::from_utf8_lossy(&whole[HEADER.len()..]).replace("nameserver ", "")
    }

    #[test]
    fn it_has_three_servers_that_a_container_can_reach() {
        let (loopback, node) = ([127, 0, 0, 1].into(), [192, 0, 2, 50].into());
        for (pins, max_nameservers, expected) in [
            (vec![loopback], None, "::a\n::b\n::c\n"),
            (vec![loopback], Some(1), "::a\n::b\n::c\n"),
            (vec![loopback, node], None, "192.0.2.50\n::a\n::b\n"),
            (vec![node], Some(1), "192.0.2.50\n"),
        ] {
            let rules = Rules {
                pins,
                max_nameservers,
                ..Rules::default()
            };
            assert_eq!(without_header("", &rules), expected);
        }
    }

    #[test]
    fn it_has_the_hosts_search_list_and_options_with_ours_first() {
        let rest = |hosts_text, rules: &Rules| {
            without_header(hosts_text, rules).replace("::a\n::b\n::c\n", "")
        };
        let plain = "domain old.test\nsearch a.test b.test\r\nnameserver ::a\noptions ndots:2\noptions trust-ad timeout:3\n";
        assert_eq!(
            rest(plain, &Rules::default()),
            "search a.test b.test\noptions ndots:2 trust-ad timeout:3\n"
        );

        let stub = "nameserver 127.0.0.53\noptions edns0 trust-ad\nsearch .\n";
        assert_eq!(rest(stub, &Rules::default()), "options edns0\n");
        let rules = Rules {
            search: vec!["cluster.test".into()],
            options: vec!["timeout:1".into()],
            ..Rules::default()
        };
        assert_eq!(
            rest(stub, &rules),
            "search cluster.test\noptions timeout:1 edns0\n"
        );
    }
}
