//! Looking names up through glibc, and DNS servers that behave as a scenario needs.

use std::{
    net::{Ipv4Addr, ToSocketAddrs, UdpSocket},
    sync::Arc,
    time::Duration,
};

use simple_dns::{CLASS, Packet, RCODE, ResourceRecord, rdata::RData};

pub fn resolves(name: &str) -> bool {
    assert!(
        crate::sandbox::is_inside(),
        "this belongs inside a scenario"
    );
    (format!("{name}."), 0).to_socket_addrs().is_ok()
}

/// Answers each query after `delay`, until the host ends.
pub fn serve(
    socket: UdpSocket,
    delay: Duration,
    reply: impl Fn(&[u8]) -> Vec<u8> + Send + 'static,
) {
    let socket = Arc::new(socket);
    std::thread::spawn(move || {
        let mut query = [0; 1500];
        while let Ok((size, client)) = socket.recv_from(&mut query) {
            let (socket, reply) = (Arc::clone(&socket), reply(&query[..size]));
            std::thread::spawn(move || {
                std::thread::sleep(delay);
                socket.send_to(&reply, client)
            });
        }
    });
}

/// Starts a sound server at each address, which this host gets if it is no loopback one.
pub fn serve_at(addresses: &[&str]) {
    for address in addresses {
        crate::sh(&format!("ip address replace {address} dev lo"));
        let socket = UdpSocket::bind((*address, 53)).unwrap();
        serve(socket, Duration::ZERO, as_the_internet_does);
    }
}

/// It has an address for example.org, and denies every other name.
pub fn as_the_internet_does(query: &[u8]) -> Vec<u8> {
    if name_in(query) == "example.org" {
        answer(query, RData::A(Ipv4Addr::new(203, 0, 113, 80).into()))
    } else {
        error(query, RCODE::NameError)
    }
}

pub fn name_in(query: &[u8]) -> String {
    Packet::parse(query).unwrap().questions[0].qname.to_string()
}

pub fn error(query: &[u8], code: RCODE) -> Vec<u8> {
    let mut reply = Packet::parse(query).unwrap().into_reply();
    reply.set_flags(simple_dns::PacketFlag::RECURSION_AVAILABLE);
    *reply.rcode_mut() = code;
    reply.build_bytes_vec().unwrap()
}

/// A reply that has `record` if that is the type asked for.
pub fn answer(query: &[u8], record: RData<'static>) -> Vec<u8> {
    answer_with_ttl(query, record, 0)
}

/// The same, for a cache to keep.
pub fn answer_for_an_hour(query: &[u8], record: RData<'static>) -> Vec<u8> {
    answer_with_ttl(query, record, 3600)
}

fn answer_with_ttl(query: &[u8], record: RData<'static>, ttl: u32) -> Vec<u8> {
    let mut reply = Packet::parse(query).unwrap().into_reply();
    reply.set_flags(simple_dns::PacketFlag::RECURSION_AVAILABLE);
    let question = reply.questions[0].clone();
    if question.qtype == record.type_code().into() {
        reply
            .answers
            .push(ResourceRecord::new(question.qname, CLASS::IN, ttl, record));
    }
    reply.build_bytes_vec().unwrap()
}
