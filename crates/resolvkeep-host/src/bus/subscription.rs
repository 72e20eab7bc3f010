//! The only way to hear signals, and so the one place that checks who sent them.
//!
//! A match rule only selects broadcasts. Any user may address a signal straight to our unique
//! name, with whatever path and member they like. What they cannot forge is the sender, which the
//! bus fills in.

use std::num::NonZeroU32;

use futures_util::StreamExt;
use zbus::{Message, MessageStream, message::Type};

use super::{
    Bus,
    broker::{BrokerProxy, DBUS, DBUS_PATH},
};

pub enum Notice {
    /// The service's unique name from now on, or `None` while it is not on the bus.
    /// This is always the first notice.
    Owner(Option<String>),
    /// A signal from the service's present owner.
    Signal(Message),
}

/// It must be read all the time: a full one holds up the replies to our calls.
pub struct Subscription {
    /// One stream for everything, so that a signal is judged by who owned the name at its time.
    messages: MessageStream,
    service: &'static str,
    /// The serial number of our `GetNameOwner` call.
    owner_query: NonZeroU32,
    owner: Option<String>,
}

impl Subscription {
    /// Each of `rules` is a match rule for some of the service's signals, without type or sender.
    pub async fn start(bus: &Bus, service: &'static str, rules: &[String]) -> zbus::Result<Self> {
        let mut wanted = vec![format!(
            "sender='{DBUS}',member='NameOwnerChanged',arg0='{service}'"
        )];
        wanted.extend(
            rules
                .iter()
                .map(|rule| format!("sender='{service}',{rule}")),
        );
        let broker: BrokerProxy = bus.proxy(DBUS).await?;
        for rule in wanted {
            broker.add_match(&format!("type='signal',{rule}")).await?;
        }

        // The answer is read from the stream, where it has its place among the signals.
        let messages = MessageStream::from(&bus.connection);
        let query = Message::method_call(DBUS_PATH, "GetNameOwner")
            .destination(DBUS)
            .interface(DBUS)
            .build(&service)?;
        bus.connection.send(&query).await?;
        let owner_query = query.primary_header().serial_num();
        Ok(Self {
            messages,
            service,
            owner_query,
            owner: None,
        })
    }

    /// Returns `None` once the connection has ended.
    pub async fn next(&mut self) -> Option<Notice> {
        loop {
            let message = match self.messages.next().await? {
                Ok(message) => message,
                Err(error) => {
                    tracing::debug!("the connection to the bus has ended: {error}");
                    return None;
                }
            };
            if let Some(notice) = self.authenticate(message) {
                return Some(notice);
            }
        }
    }

    fn authenticate(&mut self, message: Message) -> Option<Notice> {
        let header = message.header();
        let sender = header.sender()?.as_str();
        let is_signal = message.message_type() == Type::Signal;
        if sender != DBUS {
            let is_from_owner = self.owner.as_deref() == Some(sender);
            return (is_signal && is_from_owner).then(|| Notice::Signal(message.clone()));
        }

        if header.reply_serial() == Some(self.owner_query) {
            self.owner = match message.message_type() {
                Type::MethodReturn => message.body().deserialize().ok(),
                _ => None,
            };
        } else if is_signal && header.member()? == "NameOwnerChanged" {
            let (name, _old, new): (String, String, String) = message.body().deserialize().ok()?;
            if name != self.service {
                return None;
            }
            self.owner = if new.is_empty() { None } else { Some(new) };
        } else {
            return None;
        }
        Some(Notice::Owner(self.owner.clone()))
    }
}
