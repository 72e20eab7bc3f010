//! Asking one DNS server one question. Its reply is untrusted.

use std::{
    cell::RefCell,
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6},
    rc::Rc,
    time::{Duration, Instant},
};

use resolvkeep_core::text::Server;
use simple_dns::{CLASS, Name, OPCODE, Packet, PacketFlag, Question, RCODE, TYPE, rdata::RData};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, UdpSocket},
    sync::OnceCell,
    time::timeout_at,
};

use super::Answer;

const PORT: u16 = 53;
/// Most servers have answered an ordinary query by then, and are spared the odd one.
const STATUS_DELAY: Duration = Duration::from_millis(100);
const RESEND_DELAY: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Resend {
    Never,
    /// From the same socket, which a forwarder takes as a reason to ask again too.
    Once,
}

pub struct Search {
    /// The name that was found, or else the first.
    pub name: String,
    pub answer: Answer,
    /// What the server said of the other family, if it had addresses in only one.
    pub other_half: Option<Answer>,
    /// The server's time for all the names that were tried.
    pub time: Duration,
    /// The deadline came while the server was still answering for one name after another.
    pub ran_out_of_time: bool,
}

/// Asks each server about each name only once, however many checks want the answer.
#[derive(Default)]
pub struct Client {
    asked: RefCell<HashMap<(Server, String), SharedAnswers>>,
}

type SharedAnswers = Rc<OnceCell<TimedAnswers>>;

#[derive(Clone)]
struct TimedAnswers {
    ipv4: Answer,
    ipv6: Answer,
    time: Duration,
}

impl Client {
    /// Tries each name until one is found, or the deadline comes.
    pub async fn search(&self, server: &Server, names: &[String], deadline: Instant) -> Search {
        let mut search = Search {
            name: String::new(),
            answer: Answer::NoSuchName,
            other_half: None,
            time: Duration::ZERO,
            ran_out_of_time: false,
        };
        for (index, name) in names.iter().enumerate() {
            let is_first = index == 0;
            if !is_first && Instant::now() >= deadline {
                search.ran_out_of_time = search.answer != Answer::Silent;
                break;
            }
            let TimedAnswers { ipv4, ipv6, time } = self.answers(server, name, deadline).await;
            search.time += time;
            search.other_half = match (ipv4.is_found(), ipv6.is_found()) {
                (true, false) => Some(ipv6.clone()),
                (false, true) => Some(ipv4.clone()),
                _ => None,
            };
            let answer = ipv4.and(ipv6);
            if is_first || answer.is_found() {
                search.name.clone_from(name);
                search.answer = answer;
            }
            if search.answer.is_found() {
                break;
            }
        }
        search
    }

    pub async fn ask(&self, server: &Server, name: &str, deadline: Instant) -> Answer {
        let TimedAnswers { ipv4, ipv6, .. } = self.answers(server, name, deadline).await;
        ipv4.and(ipv6)
    }

    async fn answers(&self, server: &Server, name: &str, deadline: Instant) -> TimedAnswers {
        let question = (server.clone(), name.to_owned());
        let shared = Rc::clone(self.asked.borrow_mut().entry(question).or_default());
        let ask = async || {
            let started = Instant::now();
            let (ipv4, ipv6) = ask_for_both(server, name, deadline).await;
            let time = started.elapsed();
            TimedAnswers { ipv4, ipv6, time }
        };
        shared.get_or_init(ask).await.clone()
    }
}

/// Asks for A and AAAA at the same time, as glibc does.
pub async fn ask(server: &Server, name: &str, deadline: Instant) -> Answer {
    let (ipv4, ipv6) = ask_for_both(server, name, deadline).await;
    ipv4.and(ipv6)
}

/// For a caller that wants to hear the server, and not the address. One lost packet is no silence.
pub async fn ask_for_ipv4(server: &Server, name: &str, deadline: Instant) -> Answer {
    let question = (name, CLASS::IN, TYPE::A);
    send(
        server,
        OPCODE::StandardQuery,
        question,
        Resend::Once,
        deadline,
    )
    .await
}

/// New each time, so that no cache knows it.
pub fn made_up_name(domain: &str) -> String {
    let number = RandomState::new().hash_one(domain) as u32;
    format!("resolvkeep-{number:08x}.{domain}")
}

async fn ask_for_both(server: &Server, name: &str, deadline: Instant) -> (Answer, Answer) {
    let ask_for = |kind| ask_one(server, (name, CLASS::IN, kind), deadline);
    tokio::join!(ask_for(TYPE::A), ask_for(TYPE::AAAA))
}

pub async fn accepts_tcp(server: &Server, deadline: Instant) -> bool {
    let connection = TcpStream::connect(socket_address(server));
    matches!(timeout_at(deadline.into(), connection).await, Ok(Ok(_)))
}

/// The first answer to three questions, since one that is forwarded to a dead upstream gets none.
pub async fn probe(server: &Server, deadline: Instant) -> Answer {
    // CoreDNS forwards every query, but turns down this kind of request by itself.
    let ask_for_status = async {
        tokio::time::sleep(STATUS_DELAY).await;
        let question = ("localhost", CLASS::IN, TYPE::A);
        send(
            server,
            OPCODE::ServerStatusRequest,
            question,
            Resend::Never,
            deadline,
        )
        .await
    };
    tokio::select! {
        answer = ask_for_status => answer,
        answer = ask_one(server, ("localhost", CLASS::IN, TYPE::A), deadline) => answer,
        answer = ask_one(server, ("version.bind", CLASS::CH, TYPE::TXT), deadline) => answer,
    }
}

async fn ask_one(server: &Server, question: (&str, CLASS, TYPE), deadline: Instant) -> Answer {
    send(
        server,
        OPCODE::StandardQuery,
        question,
        Resend::Never,
        deadline,
    )
    .await
}

async fn send(
    server: &Server,
    opcode: OPCODE,
    question: (&str, CLASS, TYPE),
    resend: Resend,
    deadline: Instant,
) -> Answer {
    match timeout_at(
        deadline.into(),
        exchange(socket_address(server), opcode, question, resend),
    )
    .await
    {
        Ok(Ok(answer)) => answer,
        Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused => Answer::Closed,
        Ok(Err(error)) if error.raw_os_error().is_some() => Answer::Unreachable(error.to_string()),
        Ok(Err(error)) => Answer::Failed(error.to_string()),
        Err(_) => Answer::Silent,
    }
}

fn socket_address(server: &Server) -> SocketAddr {
    let IpAddr::V6(address) = server.address else {
        return (server.address, PORT).into();
    };
    let by_number = || str::from_utf8(&server.zone).ok()?.parse().ok();
    let scope = nix::net::if_::if_nametoindex(server.zone.as_slice())
        .ok()
        .or_else(by_number);
    SocketAddrV6::new(address, PORT, 0, scope.unwrap_or(0)).into()
}

async fn exchange(
    server: SocketAddr,
    opcode: OPCODE,
    (name, class, kind): (&str, CLASS, TYPE),
    resend: Resend,
) -> io::Result<Answer> {
    let mut query = Packet::new_query(RandomState::new().hash_one(name) as u16);
    *query.opcode_mut() = opcode;
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    let name = Name::new_unchecked(name);
    query
        .questions
        .push(Question::new(name, kind.into(), class.into(), false));
    let bytes = query.build_bytes_vec().map_err(io::Error::other)?;

    let any = if server.is_ipv4() {
        Ipv4Addr::UNSPECIFIED.into()
    } else {
        IpAddr::from(Ipv6Addr::UNSPECIFIED)
    };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(server).await?;
    socket.send(&bytes).await?;
    let mut buffer = vec![0; 4096];
    let mut is_resend_due = resend == Resend::Once;
    let resend_at = Instant::now() + RESEND_DELAY;
    loop {
        let size = tokio::select! {
            size = socket.recv(&mut buffer) => size?,
            () = tokio::time::sleep_until(resend_at.into()), if is_resend_due => {
                is_resend_due = false;
                socket.send(&bytes).await?;
                continue;
            }
        };
        let reply = &buffer[..size];
        if !reply.starts_with(&query.id().to_be_bytes()) {
            continue;
        }
        // A truncated reply may end anywhere, so only its header is read.
        if simple_dns::header_buffer::has_flags(reply, PacketFlag::TRUNCATION).unwrap_or(false) {
            return Ok(interpret(&query, &over_tcp(server, &bytes).await?));
        }
        return Ok(interpret(&query, reply));
    }
}

async fn over_tcp(server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    let mut stream = TcpStream::connect(server).await?;
    stream
        .write_all(&[&(query.len() as u16).to_be_bytes(), query].concat())
        .await?;
    let ended_early = |_| io::Error::other("the TCP reply ended early");
    let mut reply = vec![0; stream.read_u16().await.map_err(ended_early)?.into()];
    stream.read_exact(&mut reply).await.map_err(ended_early)?;
    Ok(reply)
}

fn interpret(query: &Packet, reply: &[u8]) -> Answer {
    let names = |packet: &Packet| -> Vec<_> {
        packet
            .questions
            .iter()
            .map(|question| question.qname.to_string().to_lowercase())
            .collect()
    };
    let answers_query = |reply: &Packet| {
        reply.id() == query.id()
            && reply.has_flags(PacketFlag::RESPONSE)
            && (names(reply) == names(query) || reply.rcode() != RCODE::NoError)
    };
    let Some(reply) = Packet::parse(reply).ok().filter(answers_query) else {
        return Answer::Failed("malformed reply".into());
    };
    let addresses = reply
        .answers
        .iter()
        .filter_map(|record| match &record.rdata {
            RData::A(record) => Some(IpAddr::from(Ipv4Addr::from(record.address))),
            RData::AAAA(record) => Some(Ipv6Addr::from(record.address).into()),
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
