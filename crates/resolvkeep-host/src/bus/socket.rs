//! The socket under every connection, and so the one place that checks who sent a reply.
//!
//! zbus matches a reply to its call by the serial number alone, which another user could guess, and
//! a proxy does not show the sender. So a reply from anyone but the callee is dropped here, before
//! zbus sees it.

use std::{
    collections::HashMap,
    io,
    num::NonZeroU32,
    os::fd::{BorrowedFd, OwnedFd},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
};
use zbus::{
    Message,
    address::{Address, Transport, transport::UnixSocket},
    connection::socket::{BoxedSplit, ReadHalf, Split, WriteHalf},
    message::Type,
};

use super::broker::DBUS;

/// Connects to the system bus, or to the socket that `DBUS_SYSTEM_BUS_ADDRESS` names.
pub async fn connect() -> zbus::Result<BoxedSplit> {
    let address = Address::system()?;
    let Transport::Unix(unix) = address.transport() else {
        return Err(zbus::Error::Unsupported);
    };
    let UnixSocket::File(path) = unix.path() else {
        return Err(zbus::Error::Unsupported);
    };
    match UnixStream::connect(path).await {
        Ok(stream) => Ok(split(stream)),
        // The bus hangs, and its queue of new connections is full.
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            Err(io::Error::from(io::ErrorKind::TimedOut).into())
        }
        Err(error) => Err(error.into()),
    }
}

fn split(stream: UnixStream) -> BoxedSplit {
    let (read, write) = stream.into_split();
    let calls = OpenCalls::default();
    let reader = Reader {
        unchecked: Unchecked {
            stream: BufReader::new(read),
        },
        calls: calls.clone(),
    };
    let writer = Writer {
        stream: write,
        calls,
    };
    Split::new(Box::new(reader), Box::new(writer))
}

/// Whom each unanswered call went to, by its serial number.
///
/// The bus limits how many calls may be open, and answers with an error when a callee goes away.
/// So a callee that hangs cannot make this grow without end.
#[derive(Clone, Debug, Default)]
struct OpenCalls {
    callees: Arc<Mutex<HashMap<NonZeroU32, String>>>,
}

impl OpenCalls {
    fn open(&self, call: &Message) {
        if let Some(callee) = call.header().destination() {
            let serial = call.primary_header().serial_num();
            self.lock().insert(serial, callee.to_string());
        }
    }

    /// Ends the call and returns true, if the reply is from its callee or from the bus itself.
    fn close(&self, reply: &Message) -> bool {
        let header = reply.header();
        let (Some(serial), Some(sender)) = (header.reply_serial(), header.sender()) else {
            return false;
        };
        let sender = sender.as_str();
        let mut callees = self.lock();
        let is_genuine =
            sender == DBUS || callees.get(&serial).is_some_and(|callee| callee == sender);
        if is_genuine {
            callees.remove(&serial);
        }
        is_genuine
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<NonZeroU32, String>> {
        self.callees.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Supplies the bytes, from which the trait's own `receive_message` makes messages.
#[derive(Debug)]
struct Unchecked {
    stream: BufReader<OwnedReadHalf>,
}

#[async_trait]
impl ReadHalf for Unchecked {
    async fn recvmsg(&mut self, buffer: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
        Ok((self.stream.read(buffer).await?, Vec::new()))
    }
}

#[derive(Debug)]
struct Reader {
    unchecked: Unchecked,
    calls: OpenCalls,
}

#[async_trait]
impl ReadHalf for Reader {
    async fn receive_message(
        &mut self,
        position: u64,
        bytes: &mut Vec<u8>,
        descriptors: &mut Vec<OwnedFd>,
    ) -> zbus::Result<Message> {
        loop {
            let message = self
                .unchecked
                .receive_message(position, bytes, descriptors)
                .await?;
            let is_reply = matches!(message.message_type(), Type::MethodReturn | Type::Error);
            if !is_reply || self.calls.close(&message) {
                return Ok(message);
            }
        }
    }

    /// zbus reads the lines of its handshake with this.
    async fn recvmsg(&mut self, buffer: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
        self.unchecked.recvmsg(buffer).await
    }
}

#[derive(Debug)]
struct Writer {
    stream: OwnedWriteHalf,
    calls: OpenCalls,
}

#[async_trait]
impl WriteHalf for Writer {
    async fn send_message(&mut self, message: &Message) -> zbus::Result<()> {
        if message.message_type() == Type::MethodCall {
            self.calls.open(message);
        }
        Ok(self.stream.write_all(message.data()).await?)
    }

    /// zbus writes the lines of its handshake with this.
    async fn sendmsg(&mut self, bytes: &[u8], _: &[BorrowedFd<'_>]) -> io::Result<usize> {
        self.stream.write(bytes).await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stream.shutdown().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALLEE: &str = ":1.7";
    const STRANGER: &str = ":1.8";

    /// Makes a call, has each sender answer it, and returns the senders whose answer got through.
    async fn heard(senders: &[&str]) -> Vec<String> {
        let (ours, mut bus) = UnixStream::pair().unwrap();
        let (mut reader, mut writer) = split(ours).take();
        let call = Message::method_call("/", "Get")
            .destination(CALLEE)
            .build(&())
            .unwrap();
        writer.send_message(&call).await.unwrap();
        for &sender in senders {
            let reply = match sender {
                DBUS => Message::error(&call.header(), "org.freedesktop.DBus.Error.NoReply"),
                _ => Message::method_return(&call.header()),
            };
            let reply = reply.sender(sender).build(&()).unwrap();
            bus.write_all(reply.data()).await.unwrap();
        }
        bus.shutdown().await.unwrap();

        let (mut bytes, mut descriptors, mut heard) = (Vec::new(), Vec::new(), Vec::new());
        while let Ok(reply) = reader
            .receive_message(1, &mut bytes, &mut descriptors)
            .await
        {
            heard.push(reply.header().sender().unwrap().to_string());
        }
        heard
    }

    #[tokio::test]
    async fn a_call_is_answered_once_by_its_callee_or_by_the_bus() {
        assert_eq!(heard(&[STRANGER, CALLEE, CALLEE]).await, [CALLEE]);
        assert_eq!(heard(&[STRANGER, DBUS, CALLEE]).await, [DBUS]);
    }
}
