//! Asking one DNS server one question. Its reply is untrusted.

use std::{
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6, TcpStream, UdpSocket},
    time::{Duration, Instant},
};

use resolvkeep_core::{lookup::Answer, text::Server};
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE, rdata::RData};

const PORT: u16 = 53;

/// Tries each name until one is found. Gives that name, or else the first, with its answer.
pub fn search(server: &Server, names: &[String], deadline: Instant) -> (String, Answer) {
    let mut first = None;
    for name in names {
        match ask(server, name, deadline) {
            found @ Answer::Addresses(_) => return (name.clone(), found),
            other => _ = first.get_or_insert((name.clone(), other)),
        }
    }
    first.unwrap_or((String::new(), Answer::NoSuchName))
}

/// Asks for A and AAAA at the same time, as glibc does.
pub fn ask(server: &Server, name: &str, deadline: Instant) -> Answer {
    let address = socket_address(server);
    let ask_for = |kind| match exchange(address, name, kind, deadline) {
        Ok(answer) => answer,
        Err(error) => match error.kind() {
            io::ErrorKind::ConnectionRefused => Answer::Closed,
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => Answer::Silent,
            _ => Answer::Failed(error.to_string()),
        },
    };
    std::thread::scope(|scope| {
        let ipv6 = scope.spawn(|| ask_for(TYPE::AAAA));
        ask_for(TYPE::A).and(ipv6.join().unwrap_or(Answer::Silent))
    })
}

fn socket_address(server: &Server) -> SocketAddr {
    let IpAddr::V6(address) = server.address else { return (server.address, PORT).into() };
    let by_number = || str::from_utf8(&server.zone).ok()?.parse().ok();
    let scope = nix::net::if_::if_nametoindex(server.zone.as_slice()).ok().or_else(by_number);
    SocketAddrV6::new(address, PORT, 0, scope.unwrap_or(0)).into()
}

fn exchange(server: SocketAddr, name: &str, kind: TYPE, deadline: Instant) -> io::Result<Answer> {
    let mut query = Packet::new_query(RandomState::new().hash_one(name) as u16);
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    let name = Name::new_unchecked(name);
    query.questions.push(Question::new(name, kind.into(), CLASS::IN.into(), false));
    let bytes = query.build_bytes_vec().map_err(io::Error::other)?;

    let any = if server.is_ipv4() {
        Ipv4Addr::UNSPECIFIED.into()
    } else {
        IpAddr::from(Ipv6Addr::UNSPECIFIED)
    };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(server)?;
    socket.send(&bytes)?;
    let mut buffer = [0; 4096];
    loop {
        socket.set_read_timeout(Some(time_left(deadline)?))?;
        let size = socket.recv(&mut buffer)?;
        let reply = &buffer[..size];
        if !reply.starts_with(&query.id().to_be_bytes()) {
            continue;
        }
        // A truncated reply may end anywhere, so only its header is read.
        if simple_dns::header_buffer::has_flags(reply, PacketFlag::TRUNCATION).unwrap_or(false) {
            return Ok(interpret(&query, &over_tcp(server, &bytes, deadline)?));
        }
        return Ok(interpret(&query, reply));
    }
}

fn over_tcp(server: SocketAddr, query: &[u8], deadline: Instant) -> io::Result<Vec<u8>> {
    let mut stream = TcpStream::connect_timeout(&server, time_left(deadline)?)?;
    stream.write_all(&[&(query.len() as u16).to_be_bytes(), query].concat())?;
    let mut reply = Vec::new();
    loop {
        if let [high, low, body @ ..] = reply.as_slice()
            && let Some(body) = body.get(..u16::from_be_bytes([*high, *low]).into())
        {
            return Ok(body.to_vec());
        }
        // The deadline is for the whole reply, however slowly it drips.
        stream.set_read_timeout(Some(time_left(deadline)?))?;
        let mut chunk = [0; 4096];
        match stream.read(&mut chunk)? {
            0 => return Err(io::Error::other("the TCP reply ended early")),
            size => reply.extend(&chunk[..size]),
        }
    }
}

fn interpret(query: &Packet, reply: &[u8]) -> Answer {
    let names = |it: &Packet| -> Vec<_> {
        it.questions.iter().map(|question| question.qname.to_string().to_lowercase()).collect()
    };
    let answers_query = |reply: &Packet| {
        reply.id() == query.id()
            && reply.has_flags(PacketFlag::RESPONSE)
            && (names(reply) == names(query) || reply.rcode() != RCODE::NoError)
    };
    let Some(reply) = Packet::parse(reply).ok().filter(answers_query) else {
        return Answer::Failed("malformed reply".into());
    };
    let addresses = reply.answers.iter().filter_map(|record| match &record.rdata {
        RData::A(it) => Some(IpAddr::from(Ipv4Addr::from(it.address))),
        RData::AAAA(it) => Some(Ipv6Addr::from(it.address).into()),
        _ => None,
    });
    match reply.rcode() {
        RCODE::NoError => Answer::with_addresses(addresses.collect()),
        RCODE::NameError => Answer::NoSuchName,
        RCODE::Refused => Answer::Refused,
        RCODE::ServerFailure => Answer::Failed("SERVFAIL".into()),
        other => Answer::Failed(format!("{other:?}")),
    }
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() { Err(io::ErrorKind::TimedOut.into()) } else { Ok(left) }
}
