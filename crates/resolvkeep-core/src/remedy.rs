//! The cures that `doctor` chooses among. A scenario applies each, and sees the name resolve.

use std::fmt;

use crate::escape::escape;

macro_rules! remedies {
    ($($name:literal $variant:ident { $($field:ident),* } $words:literal,)*) => {
        /// One step that ends a fault. Its fields may hold outside text.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Remedy {
            $($variant { $($field: String),* },)*
        }

        impl Remedy {
            /// The name of every kind.
            pub const NAMES: &[&str] = &[$($name,)*];

            /// The name of its kind, as JSON shows it.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant { .. } => $name,)* }
            }
        }

        impl fmt::Display for Remedy {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let words = match self { $(Self::$variant { $($field),* } => format!($words),)* };
                formatter.write_str(&escape(words))
            }
        }
    };
}

remedies! {
    // The program.
    "restart-container" RestartContainer {}
        "start that container anew, so that it gets today's servers",
    "give-container-our-file" GiveContainerOurFile { file }
        "start it anew with `--dns none --volume {file}:/etc/resolv.conf:ro`",
    "give-kubelet-our-file" GiveKubeletOurFile { file }
        "set `resolvConf: {file}` in kubelet's config, restart kubelet, and delete the pod",
    "open-to-all" OpenToAll { permissions, path }
        "run `chmod {permissions} {path}`, and remove any ACL that shuts a user out",

    // The name service.
    "remove-hosts-line" RemoveHostsLine { number }
        "remove line {number} of /etc/hosts, unless it is meant",
    "use-files-and-dns" UseFilesAndDns {}
        "use `hosts: files dns` in /etc/nsswitch.conf",
    "mend-nsswitch-line" MendNsswitchLine {}
        "mend the action in brackets on that line",
    "clear-system-cache" ClearSystemCache {}
        "run `nscd -i hosts`, or clear whichever cache the host has; then look at the services in /etc/nsswitch.conf",
    "flush-resolved" FlushResolved { name }
        "run `resolvectl flush-caches`; if that does not help, `resolvectl query {name}` gives the reason",
    "route-to-the-pin" RouteToThePin { name }
        "add the domain of {name} to `route_domains`, then run `resolvkeep reload`",

    // The file.
    "start-daemon" StartDaemon { command }
        "start the daemon with `{command}`",
    "reload-daemon" ReloadDaemon {}
        "run `resolvkeep reload`",
    "unmount" Unmount { path }
        "run `umount {path}`. If wg-quick has made the mount, take `DNS =` out of its config",
    "remove-option" RemoveOption { option }
        "remove `{option}` from the options, where the file's text comes from",
    "remove-our-option" RemoveOurOption { option }
        "remove `{option}` from the setting `options`, and run `resolvkeep reload`",
    "stop-searching" StopSearching { domain }
        "take {domain} off the search list, in DHCP, the profile, `search` or the host's name",
    "respell" Respell { word, server }
        "write {server} in place of {word}, where the file's text comes from",
    "remove-server" RemoveServer { server }
        "take {server} out of the file, or out of DHCP or the profile that gives it",
    "add-server" AddServer { server }
        "add `nameserver {server}` to the file, ahead of the other upstreams",

    // Whoever keeps the list of servers.
    "have-nm-rewrite" HaveNmRewrite {}
        "run `nmcli general reload dns-rc`. If the fault comes back, `resolvkeep trace` names the writer",
    "unlock-for-nm" UnlockForNm { unlock }
        "run `{unlock} && nmcli general reload`",
    "follow-nm" FollowNm { opt_out }
        "set `mode = \"follow\"` and run `resolvkeep reload`, since {opt_out} keeps NetworkManager off the file",
    "copy-nms-text" CopyNmsText {}
        "run `cat /run/NetworkManager/resolv.conf > /etc/resolv.conf`. If the fault comes back, `resolvkeep trace` names the writer",
    "link-to-nm" LinkToNm {}
        "run `ln -sf /run/NetworkManager/resolv.conf /etc/resolv.conf`",
    "remove-global-dns" RemoveGlobalDns { file }
        "run `nmcli general reload` once you have removed the section [global-dns-domain-*] from {file}",
    "change-profile" ChangeProfile { profile, setting }
        "set `{setting}` in the profile {profile} with `nmcli connection modify`, and bring it up again",
    "unfilter" Unfilter { server }
        "run `resolvconf -u` once you have removed what keeps {server} out: a setting in /etc/resolvconf.conf, or another entry of `resolvconf -l`",
    "write-again" WriteAgain { server, domain }
        "reconnect the VPN, or whatever wrote {server}. To outlast the next rewrite, have the local resolver forward {domain} to it",

    // The pin.
    "start-resolver" StartResolver {}
        "start the local resolver",
    "restart-resolver" RestartResolver { resolver }
        "restart {resolver}, which reads its servers again and empties its cache",
    "listen-on-the-pin" ListenOnThePin { resolver, pin }
        "have {resolver} listen on {pin} port 53, and restart it; or give `nameservers` its address",
    "remove-nms-dnsmasq" RemoveNmsDnsmasq { file }
        "unless that is your local resolver, remove `dns=dnsmasq` from {file}, run `nmcli general reload`, and start yours",
    "give-our-list" GiveOurList { program }
        "run `resolvkeep install --forwarder {program}`, or give the local resolver /run/resolvkeep/upstream.conf as its list of servers",
    "replace-own-list" ReplaceOwnList { line, place, program }
        "remove `{line}` from {place}, and have it read our list of upstreams, as `resolvkeep install --forwarder {program}` does",
    "remove-directive" RemoveDirective { line, place, resolver }
        "remove `{line}` from {place}, and restart {resolver}",
    "add-directive" AddDirective { line, place, resolver }
        "add `{line}` to {place}, and restart {resolver}",
    "forward-the-name" ForwardTheName { server }
        "have the local resolver forward this name to {server}, and clear its cache",
    "answer-at-once" AnswerAtOnce { server }
        "have {server} answer at once, for both A and AAAA and under each search domain",
    "answer-both-families" AnswerBothFamilies { server }
        "have {server} answer for the other family with no error and no record; in dnsmasq, make the domain `local=`",

    // The upstreams.
    "get-servers" GetServers {}
        "have DHCP or the profile give a DNS server on another host, or add one to the file",
    "mend-server" MendServer { server }
        "mend the server {server}, or put another in its place",
    "add-record" AddRecord {}
        "check the spelling, and that the server which should know the name has it",

    // The route.
    "bring-up" BringUp { interface }
        "run `ip link set {interface} up`, or bring its connection up",
    "restore-carrier" RestoreCarrier { interface }
        "mend the cable of {interface}, or the port at its other end",
    "add-route" AddRoute { server }
        "bring up the connection that leads to {server}, or add a route to it",
    "open-port" OpenPort { server }
        "let UDP and TCP port 53 of {server} through the firewalls, this host's first; if none is in the way, mend that server",
}
