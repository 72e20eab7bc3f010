//! The `options` setting, as glibc takes it.

use std::net::UdpSocket;

use resolvkeep_lab::*;

const CONFIG: &str = "/etc/resolvkeep/config.toml";

fn options_lines() -> Vec<String> {
    let is_options = |line: &&str| line.starts_with("options");
    let text = file::text();
    text.lines().filter(is_options).map(String::from).collect()
}

/// Asks for a name that no server answers, and counts the queries.
fn tries_at(silent: &UdpSocket) -> usize {
    run("getent ahostsv4 nowhere.test.").exits(2, "");
    let mut query = [0; 512];
    let next_query = || {
        let size = silent.recv(&mut query).ok()?;
        Some(String::from_utf8_lossy(&query[..size]).into_owned())
    };
    // NetworkManager's own lookups arrive here too.
    std::iter::from_fn(next_query)
        .filter(|query| query.contains("nowhere"))
        .count()
}

#[test]
fn our_options_beat_a_writers_and_leave_with_us() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let silent = UdpSocket::bind("127.0.0.2:53").unwrap();
        silent.set_nonblocking(true).unwrap();
        let config = "nameservers = '127.0.0.2'\noptions = ['timeout:1', 'attempts:1']\n";
        file::put(CONFIG, config);
        run("resolvkeep apply --config /dev/null --nameserver 127.0.0.2").exits(0, "");
        run("resolvkeep check").exits(1, "`options`");

        let daemon = Daemon::claiming();
        assert_eq!(options_lines(), ["options timeout:1 attempts:1"]);
        host.set_static_dns("dns-options", "timeout:30,ndots:2,attempts:5");
        eventually("NetworkManager's other options stay", || {
            options_lines() == ["options timeout:1 attempts:1 ndots:2"]
        });

        let theirs = "nameserver 127.0.0.2\noptions attempts:3\noptions timeout:2 attempts:2\n";
        file::rename_in(theirs);
        eventually("the last line has ours", || {
            options_lines() == ["options attempts:3", "options timeout:1 attempts:1"]
        });
        assert_eq!(tries_at(&silent), 1);
        daemon.stop();
        assert_eq!(file::text(), theirs);
    });
}
