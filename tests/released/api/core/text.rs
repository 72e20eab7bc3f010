//! `resolvkeep_core::text`.

use std::{
    fmt::{Debug, Display},
    hash::Hash,
    net::IpAddr,
    path::PathBuf,
};

use resolvkeep_core::{
    finding::Finding,
    text::{self, Memory, Origin, Rules, Server},
};

const _: fn(&[u8], &[u8], &[u8]) -> Option<Vec<u8>> = text::merge_late_write;
const _: fn(&[u8]) -> Vec<Finding> = text::lint;
const _: fn(&[Server]) -> Vec<u8> = text::upstream_conf;
const _: fn(&[u8]) -> Vec<u8> = text::unpin;
const _: fn(&[u8], Option<&Rules>) -> Vec<u8> = text::disown;
const _: fn(&[u8]) -> Vec<Server> = text::servers;

fn each_server(text: &[u8]) -> impl Iterator<Item = Server> + Send + Sync {
    text::each_server(text)
}

const _: fn(&[u8], &Rules) -> Vec<Server> = text::upstreams;
const _: fn(&[u8]) -> bool = text::has_own_server;
const _: fn(&[u8]) -> bool = text::has_our_pin;
const _: fn(&[u8]) -> bool = text::has_only_comments;
const _: fn(&[u8], &Rules) -> bool = text::is_in_order;
const _: fn(&[u8]) -> Option<String> = text::first_server;
const _: fn(&[u8]) -> Vec<String> = text::options;
const _: fn(&[u8]) -> (Vec<Server>, Vec<String>) = text::as_glibc_reads;
const _: fn(&[u8]) -> bool = text::has_networkmanager_header;
const _: fn(&[u8], &Rules) -> bool = text::is_right;
const _: fn(&[u8], &Rules, &Memory) -> Vec<u8> = text::pin;

fn without_held(text: &[u8], is_dropped: impl Fn(&Server) -> bool) -> Vec<u8> {
    text::without_held(text, is_dropped)
}

const _: fn(&[u8]) -> Vec<Server> = text::glibc_servers;

implements!(Memory: Clone, Debug, Default, Eq, PartialEq);

const _: fn(&[u8], &Rules) -> Option<Memory> = Memory::learn;
const _: fn(&Memory) -> &[u8] = Memory::as_bytes;

implements!(Origin: Clone, Debug, Default, Eq, PartialEq);

fn origin_fields(value: Origin) {
    let Origin { following, link } = value;
    let _: bool = following;
    let _: Option<PathBuf> = link;
}

const _: fn(&[u8]) -> Origin = Origin::read;
const _: fn(&Origin, &[u8]) -> Vec<u8> = Origin::mark;

implements!(Rules: Clone, Debug, Default, Eq, PartialEq);

fn rules_fields(value: Rules) {
    let Rules {
        pins,
        search,
        keep_rotate,
        max_nameservers,
    } = value;
    let _: Vec<IpAddr> = pins;
    let _: Vec<String> = search;
    let _: bool = keep_rotate;
    let _: Option<usize> = max_nameservers;
}

implements!(Server: Clone, Debug, Display, Eq, From<IpAddr>, Hash, PartialEq);

fn server_fields(value: Server) {
    let Server { address, zone } = value;
    let _: IpAddr = address;
    let _: Vec<u8> = zone;
}

const _: fn(&[u8]) -> Option<Server> = Server::parse;
const _: fn(&Server, &[IpAddr]) -> bool = Server::is_one_of;
const _: fn(&Server) -> bool = Server::is_loopback;
const _: fn(&Server) -> bool = Server::can_be_asked;
