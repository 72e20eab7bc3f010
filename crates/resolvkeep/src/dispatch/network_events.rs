//! NetworkManager's signals, turned into events.

use std::{convert::Infallible, time::Duration};

use resolvkeep_core::dispatch::Mirror;
use tokio::{sync::mpsc, time::sleep};

use super::{Record, objects, runner::Queue};
use crate::host::{
    bus::{Bus, Notice, Subscription},
    nm::SERVICE,
};

const BUS_RETRY: Duration = Duration::from_millis(500);
const OBJECTS_RETRY: Duration = Duration::from_millis(100);

type Inbox = mpsc::UnboundedReceiver<Notice>;

pub async fn follow(queue: &Queue, record: &Record) -> Infallible {
    loop {
        if let Err(error) = follow_on_one_bus(queue, record).await {
            tracing::debug!("no bus: {error}");
        }
        sleep(BUS_RETRY).await;
    }
}

async fn follow_on_one_bus(queue: &Queue, record: &Record) -> zbus::Result<()> {
    let bus = Bus::connect().await?;
    let everything = "path_namespace='/org/freedesktop'".to_owned();
    let mut subscription = Subscription::start(&bus, SERVICE, &[everything]).await?;
    let (sender, inbox) = mpsc::unbounded_channel();
    let listen = async {
        while let Some(notice) = subscription.next().await {
            if sender.send(notice).is_err() {
                break;
            }
        }
    };
    tokio::select! {
        () = listen => {}
        () = follow_each_owner(&bus, inbox, queue, record) => {}
    }
    Ok(())
}

async fn follow_each_owner(bus: &Bus, mut inbox: Inbox, queue: &Queue, record: &Record) {
    let mut owner: Option<String> = None;
    loop {
        let Some(name) = &owner else {
            match inbox.recv().await {
                Some(Notice::Owner(new_owner)) => owner = new_owner,
                Some(Notice::Signal(_)) => {}
                None => return,
            }
            continue;
        };
        match follow_owner(bus, name, &mut inbox, queue, record).await {
            Ok(new_owner) => owner = new_owner,
            // Before 1.44, NetworkManager is on the bus a moment before its objects are.
            Err(error) => {
                tracing::debug!("cannot list NetworkManager's objects: {error}");
                sleep(OBJECTS_RETRY).await;
                while let Ok(notice) = inbox.try_recv() {
                    if let Notice::Owner(new_owner) = notice {
                        owner = new_owner;
                    }
                }
            }
        }
    }
}

/// Returns the next owner, when this NetworkManager ends or is replaced.
async fn follow_owner(
    bus: &Bus,
    owner: &str,
    inbox: &mut Inbox,
    queue: &Queue,
    record: &Record,
) -> zbus::Result<Option<String>> {
    let listing = objects::list(bus, owner).await?;
    let earlier = Some(record.get())
        .filter(|announced| announced.networkmanager == owner)
        .unwrap_or_default();
    let (mut mirror, mut events) = Mirror::new(listing.objects, &earlier.connections);
    loop {
        if !events.is_empty() {
            record.update(|announced| {
                announced.networkmanager = owner.into();
                announced.connections = mirror.announced();
            });
            for event in events.drain(..) {
                queue.push(event);
            }
        }
        let message = match inbox.recv().await {
            Some(Notice::Signal(message)) => message,
            Some(Notice::Owner(new_owner)) => return Ok(new_owner),
            None => return Ok(None),
        };
        // The listing already has the effect of every signal that came before it.
        if message.recv_position() < listing.position {
            continue;
        }
        match objects::decode(&message) {
            Ok(Some(signal)) => events = mirror.apply(signal),
            Ok(None) => {}
            Err(error) => tracing::debug!("cannot read a signal of NetworkManager's: {error}"),
        }
    }
}
