//! Looking names up through glibc, and DNS servers that behave as a scenario needs.

use std::{
    net::{ToSocketAddrs, UdpSocket},
    sync::Arc,
    time::Duration,
};

use simple_dns::{CLASS, Packet, ResourceRecord, rdata::RData};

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
