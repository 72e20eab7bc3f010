//! Sending a request to the kernel, and reading a table that it dumps.

use std::io;

use netlink_packet_core::{
    NLM_F_ACK, NLM_F_DUMP, NLM_F_DUMP_INTR, NLM_F_REQUEST, NetlinkBuffer, NetlinkMessage,
    NetlinkPayload,
};
use netlink_packet_route::RouteNetlinkMessage;
use netlink_sys::{Socket, SocketAddr, protocols::NETLINK_ROUTE};

const DUMP_ATTEMPTS: usize = 5;

/// How far the kernel has got with a dump.
#[derive(Default)]
struct Progress {
    is_done: bool,
    /// The table changed meanwhile, so an entry may be missing or repeated.
    was_interrupted: bool,
}

pub fn send(socket: &Socket, query: RouteNetlinkMessage, flags: u16) -> io::Result<()> {
    let mut request = NetlinkMessage::from(query);
    request.header.flags = NLM_F_REQUEST | flags;
    request.finalize();
    let mut bytes = vec![0; request.buffer_len()];
    request.serialize(&mut bytes);
    socket.send_to(&bytes, &SocketAddr::new(0, 0), 0)?;
    Ok(())
}

/// Returns once the kernel has made the change.
pub fn change(request: RouteNetlinkMessage, flags: u16) -> io::Result<()> {
    let socket = Socket::new(NETLINK_ROUTE)?;
    send(&socket, request, NLM_F_ACK | flags)?;
    let (datagram, _) = socket.recv_from_full()?;
    let reply = NetlinkMessage::<RouteNetlinkMessage>::deserialize(&datagram);
    match reply.map_err(io::Error::other)?.payload {
        NetlinkPayload::Error(error) if error.code.is_some() => Err(error.to_io()),
        _ => Ok(()),
    }
}

/// Lists one of the kernel's tables.
pub fn dump<T>(
    socket: &Socket,
    query: RouteNetlinkMessage,
    convert: fn(RouteNetlinkMessage) -> Vec<T>,
) -> io::Result<Vec<T>> {
    retry_if_interrupted(|| {
        send(socket, query.clone(), NLM_F_DUMP)?;
        let (mut entries, mut progress) = (Vec::new(), Progress::default());
        while !progress.is_done {
            let (datagram, _) = socket.recv_from_full()?;
            let messages = parse(&datagram, &mut progress)?;
            entries.extend(messages.into_iter().flat_map(convert));
        }
        Ok((entries, progress))
    })
}

/// Lists again if the table has changed meanwhile.
fn retry_if_interrupted<T>(mut list: impl FnMut() -> io::Result<(T, Progress)>) -> io::Result<T> {
    for _ in 1..DUMP_ATTEMPTS {
        let (entries, progress) = list()?;
        if !progress.was_interrupted {
            return Ok(entries);
        }
    }
    // A node that starts pods may never hold still, and kubelet needs an address all the same.
    let (entries, _) = list()?;
    Ok(entries)
}

/// The entries in one datagram of a dump.
fn parse(mut datagram: &[u8], progress: &mut Progress) -> io::Result<Vec<RouteNetlinkMessage>> {
    let mut entries = Vec::new();
    while !datagram.is_empty() {
        let frame = NetlinkBuffer::new_checked(datagram).map_err(io::Error::other)?;
        progress.was_interrupted |= frame.flags() & NLM_F_DUMP_INTR != 0;
        match NetlinkMessage::deserialize(datagram).map(|message| message.payload) {
            Ok(NetlinkPayload::InnerMessage(entry)) => entries.push(entry),
            Ok(NetlinkPayload::Error(error)) => return Err(error.to_io()),
            Ok(NetlinkPayload::Done(done)) if done.code < 0 => {
                return Err(io::Error::from_raw_os_error(done.code.saturating_neg()));
            }
            Ok(NetlinkPayload::Done(_)) => progress.is_done = true,
            Ok(_) => {}
            // One exotic entry that the parser refuses must not hide the others.
            Err(error) => tracing::debug!("skipping an address or a route: {error}"),
        }
        let length = (frame.length() as usize).next_multiple_of(4);
        datagram = datagram.get(length..).unwrap_or_default();
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use netlink_packet_core::{NLMSG_DONE, NLMSG_ERROR};
    use nix::libc;

    use super::*;

    fn frame(kind: u16, flags: u16, payload: &[u8]) -> Vec<u8> {
        let mut bytes = [&[0; 16], payload].concat();
        let length = bytes.len() as u32;
        let mut header = NetlinkBuffer::new(&mut bytes);
        header.set_length(length);
        header.set_message_type(kind);
        header.set_flags(flags);
        bytes
    }

    #[test]
    fn a_refusal_keeps_its_errno() {
        for kind in [NLMSG_ERROR, NLMSG_DONE] {
            let datagram = frame(kind, 0, &(-libc::EPERM).to_ne_bytes());
            let error = parse(&datagram, &mut Progress::default()).unwrap_err();
            assert_eq!(error.raw_os_error(), Some(libc::EPERM));
        }
    }

    #[test]
    fn an_interrupted_dump_is_taken_again_but_not_for_ever() {
        for (interruptions, expected) in [(0, 1), (2, 3), (usize::MAX, DUMP_ATTEMPTS)] {
            let mut attempts = 0;
            let list = || {
                attempts += 1;
                let progress = Progress {
                    is_done: true,
                    was_interrupted: attempts <= interruptions,
                };
                Ok((attempts, progress))
            };
            assert_eq!(retry_if_interrupted(list).unwrap(), expected);
        }
    }

    #[test]
    fn a_bad_entry_hides_neither_the_next_nor_an_interruption() {
        let truncated = frame(libc::RTM_NEWROUTE, NLM_F_DUMP_INTR, &[]);
        let whole = frame(libc::RTM_NEWROUTE, 0, &[0; 12]);
        let datagram = [truncated, whole, frame(NLMSG_DONE, 0, &[0; 4])].concat();
        let mut progress = Progress::default();
        assert_eq!(parse(&datagram, &mut progress).unwrap().len(), 1);
        assert!(progress.is_done && progress.was_interrupted);
    }
}
