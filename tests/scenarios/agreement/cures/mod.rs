//! `doctor` leads with the first broken link, and its cure makes the name resolve.
//!
//! The table below has a host for every remedy that the product has.

mod file_and_program;
mod keepers;
mod pin;
mod route;

use resolvkeep_core::remedy::Remedy;

use super::*;

macro_rules! hosts {
    ($($(#[$attribute:meta])? $module:ident::$story:ident [$($remedy:literal),*],)*) => {
        const APPLIED: &[&str] = &[$($($remedy,)*)*];
        $(
            #[test]
            $(#[$attribute])?
            fn $story() {
                $module::$story(Course(vec![$($remedy),*].into_iter()));
            }
        )*
    };
}

hosts! {
    file_and_program::containers_with_networks_of_their_own
        ["give-container-our-file", "give-kubelet-our-file", "restart-container", "restart-container"],
    file_and_program::the_name_service_and_the_daemon
        ["remove-hosts-line", "use-files-and-dns", "mend-nsswitch-line", "start-daemon", "reload-daemon"],
    file_and_program::a_user_who_may_not_read_etc_hosts ["open-to-all"],
    file_and_program::nscd_has_an_old_address ["clear-system-cache"],
    file_and_program::resolved_misses_the_pin_or_has_cached_a_denial ["route-to-the-pin", "flush-resolved"],
    file_and_program::a_read_only_mount_as_wg_quick_makes_it ["unmount"],
    file_and_program::options_and_search_domains ["remove-option", "stop-searching", "remove-our-option"],
    file_and_program::one_address_in_two_spellings ["respell", "get-servers", "remove-server"],

    keepers::one_writer_replaces_anothers_servers ["have-nm-rewrite", "have-nm-rewrite", "write-again"],
    keepers::global_dns_is_blamed_only_for_a_connections_server ["write-again", "remove-global-dns"],
    keepers::networkmanager_leaves_servers_out
        ["remove-global-dns", "remove-global-dns", "change-profile", "change-profile"],
    keepers::a_stale_file_that_networkmanager_may_not_touch ["follow-nm", "copy-nms-text"],
    keepers::a_stale_file_that_is_locked_or_behind_a_link ["unlock-for-nm", "link-to-nm"],
    keepers::a_stale_file_beside_a_new_lease ["add-server"],
    keepers::resolvconf_filters_the_servers ["unfilter"],

    pin::a_resolver_that_is_absent_elsewhere_or_hung
        ["start-resolver", "listen-on-the-pin", "listen-on-the-pin", "listen-on-the-pin", "listen-on-the-pin", "restart-resolver"],
    pin::networkmanagers_dnsmasq_has_the_port ["remove-nms-dnsmasq"],
    pin::a_resolver_with_no_list_or_the_wrong_one ["give-our-list", "replace-own-list", "replace-own-list"],
    pin::a_resolver_that_drops_good_answers
        ["add-directive", "remove-directive", "remove-directive", "remove-directive", "restart-resolver"],
    #[ignore = "unbound is only in the matrix's roots: `cargo xtask matrix` runs it"]
    pin::unbound_loops_or_drops_good_answers ["add-directive", "add-directive", "add-directive", "replace-own-list"],
    #[ignore = "CoreDNS comes from conda-forge: `cargo xtask matrix` runs it"]
    pin::coredns_ends_at_a_loop ["replace-own-list"],
    pin::a_resolver_that_is_slow_or_half_right ["answer-at-once", "answer-both-families"],

    route::upstreams_that_deny_fail_or_lack_the_name ["forward-the-name", "mend-server", "add-record"],
    route::a_link_that_is_down_or_leads_elsewhere ["bring-up", "restore-carrier", "add-route"],
    route::networkmanager_drops_the_server_of_a_dead_link ["restore-carrier"],
    route::a_firewall_here_or_on_the_way ["open-port", "open-port"],
}

#[test]
fn every_remedy_has_a_host_on_which_it_is_applied() {
    let untried: Vec<_> = Remedy::NAMES
        .iter()
        .filter(|name| !APPLIED.contains(name))
        .collect();
    assert!(untried.is_empty(), "{untried:?}");
}

/// The remedies that a story has yet to be offered, in order.
pub struct Course(std::vec::IntoIter<&'static str>);

/// A name and its right address.
#[derive(Clone, Copy)]
struct Name(&'static str, &'static str);

const API: Name = Name(API_INT, API_ADDRESS);
const REGISTRY: Name = Name(UPSTREAM_NAME, UPSTREAM_ADDRESS);
/// Only [`start_second_server`] knows it.
const WIKI: Name = Name("wiki.corp.test", "10.1.1.1");
const SECOND_SERVER: &str = "192.0.2.8";

impl Course {
    fn on_a_host(mut self, story: impl FnOnce(&mut Self, &mut Host)) {
        scenario(|host| {
            story(&mut self, host);
            assert_eq!(self.0.next(), None, "a remedy was never applied");
        });
    }

    /// Waits until `doctor` leads with the next remedy, about this subject and with these words.
    #[track_caller]
    fn is_offered(&mut self, shell: Shell, name: &str, subject: &str, words: &str) -> Value {
        let remedy = self
            .0
            .next()
            .expect("the table lacks a remedy of this story");
        let mut last = Value::Null;
        // The daemon and the resolver may have yet to notice the fault.
        eventually(&format!("doctor leads with {remedy}"), || {
            let causes = report(shell, name)["causes"].take();
            if causes != last {
                eprintln!("{remedy}? {causes}");
            }
            last = causes;
            let lead = &last[0];
            lead["remedy"] == remedy
                && lead["subject"] == subject
                && lead["message"].to_string().contains(words)
        });
        last
    }

    #[track_caller]
    fn cures(&mut self, name: Name, subject: &str, words: &str, apply: impl FnOnce(&str)) {
        self.cures_in(&run, name, subject, words, apply);
    }

    /// The name's failure is listed under the cause, and no other cause is a failure or has one
    /// under it. After `apply`, which is given the cure's words, programs get the address.
    #[track_caller]
    fn cures_in(
        &mut self,
        shell: Shell,
        Name(name, address): Name,
        subject: &str,
        words: &str,
        apply: impl FnOnce(&str),
    ) {
        let causes = self.is_offered(shell, name, subject, words);
        let causes = causes.as_array().unwrap();
        let has_a_failure = |cause: &Value| cause.to_string().contains(r#""severity":"failure""#);
        assert!(has_a_failure(&causes[0]), "{causes:#?}");
        assert!(!causes[1..].iter().any(has_a_failure), "{causes:#?}");
        apply(causes[0]["cure"].as_str().unwrap());
        eventually("the name resolves, and doctor passes", || {
            shell(&format!("resolvkeep doctor {name}")).code == 0
                && glibc_gets(shell, name, address)
        });
    }
}

fn run_its_command(cure: &str) {
    run_quoted(&run, cure);
}

/// A host with a fixed address and no NetworkManager. The caller starts the local resolver.
fn static_host(host: &mut Host) -> Daemon {
    host.plug_in();
    sh("ip link set eth0 up; ip address add 192.0.2.50/24 dev eth0");
    file::put(file::PATH, format!("nameserver {ROUTER}\n"));
    Daemon::start()
}

fn start_second_server(host: &Host) {
    let socket = host.router.as_ref().unwrap().another_server(SECOND_SERVER);
    serve(socket, |name, _| match name == WIKI.0 {
        true => Reply::Address(WIKI.1),
        false => Reply::Code(RCODE::NameError),
    });
}

fn write_servers(servers: &[&str]) {
    let line = |server| format!("nameserver {server}\n");
    file::rename_in(servers.iter().map(line).collect::<String>());
    eventually("the file is pinned", || {
        file::servers().first().is_some_and(|first| first == PIN)
    });
}

fn configure(settings: &str) {
    file::put("/etc/resolvkeep/config.toml", settings);
    sh("resolvkeep reload");
}
