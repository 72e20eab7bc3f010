//! `cargo xtask demo`.

use anyhow::ensure;
use resolvkeep_lab::{API_INT, Daemon, Host, PIN, ROUTER, eventually, file, run, sh};

pub fn show() -> anyhow::Result<()> {
    let mut host = Host::new();
    host.boot();
    host.add_static_link();
    println!("A throwaway host has a DHCP lease from real NetworkManager.");
    println!("Only the resolver on {PIN} knows {API_INT}.");
    ensure!(!look_up(), "the lookup should have failed");

    println!("We start `resolvkeep run`.");
    let daemon = Daemon::claiming();
    ensure!(look_up(), "the lookup should have worked");

    println!("NetworkManager gets a second server, and rewrites its file.");
    host.set_static_dns("dns", "203.0.113.53");
    host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
    ensure!(look_up(), "the lookup should have worked");

    let overwrite = format!("echo nameserver {ROUTER} > /etc/resolv.conf");
    println!("Another program runs `{overwrite}`.");
    sh(&overwrite);
    host.is_pinned_before(&[ROUTER]);
    ensure!(look_up(), "the lookup should have worked");

    eventually("the repair is logged", || {
        daemon.log().contains("a change to the file")
    });
    println!("The daemon's log:\n\n{}", indented(&daemon.log()));
    daemon.stop();
    Ok(())
}

fn look_up() -> bool {
    let lookup = run(&format!("getent ahostsv4 {API_INT}"));
    let address = lookup.stdout.split_whitespace().next();
    println!("\n{}", indented(&file::text()));
    println!("    {API_INT}: {}\n", address.unwrap_or("no such host"));
    address.is_some()
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}
