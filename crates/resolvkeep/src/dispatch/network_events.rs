//! NetworkManager's signals, turned into events.

use std::{
    convert::Infallible,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use resolvkeep_core::pacing::back_off;
use resolvkeep_host::{
    bus::{self, Bus, Notice, Subscription},
    nm::SERVICE,
    watch::alarm::sleep_until,
};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use zbus::message::Sequence;

use super::{
    events::{Event, Mirror},
    objects::{self, Listing},
    outbox::Outbox,
    queue::Queue,
    record::Record,
    timing::{FIRST_LISTING_RETRY, LISTING_TIMEOUT, LONGEST_LISTING_RETRY},
};

const BUS_RETRY: Duration = Duration::from_millis(500);
/// Our own tasks get this long to pass on a signal that has been read from the socket.
const DELIVERY_TIME: Duration = Duration::from_millis(10);

type Inbox = mpsc::UnboundedReceiver<Notice>;

pub async fn follow(queue: &Queue<'_>, record: &Record) -> Infallible {
    loop {
        if let Err(error) = follow_on_one_bus(queue, record).await {
            tracing::debug!("no bus: {error}");
        }
        sleep(BUS_RETRY).await;
    }
}

async fn follow_on_one_bus(queue: &Queue<'_>, record: &Record) -> zbus::Result<()> {
    let bus = Bus::with_call_timeout(LISTING_TIMEOUT).await?;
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
    // The subscription holds each reply until it is read, and a listing is large.
    tokio::select! {
        biased;
        () = listen => {}
        () = follow_each_owner(&bus, inbox, queue, record) => {}
    }
    Ok(())
}

async fn follow_each_owner(bus: &Bus, mut inbox: Inbox, queue: &Queue<'_>, record: &Record) {
    let mut owner: Option<String> = None;
    loop {
        let Some(name) = &owner else {
            owner = next_owner(&mut inbox).await;
            continue;
        };
        // The listing is taken first: only the signals that came before it may be passed over.
        let listed = tokio::select! {
            biased;
            listing = list_until_it_answers(bus, name) => Ok(listing),
            new_owner = next_owner(&mut inbox) => Err(new_owner),
        };
        owner = match listed {
            Ok(listing) => {
                let follower = Follower::new(bus, name, listing, queue, record);
                follower.follow(&mut inbox).await
            }
            Err(new_owner) => new_owner,
        };
    }
}

/// Passes over signals, so that they do not pile up.
async fn next_owner(inbox: &mut Inbox) -> Option<String> {
    loop {
        match inbox.recv().await {
            Some(Notice::Owner(owner)) => return owner,
            Some(Notice::Signal(_)) => {}
            // The bus has gone, and our caller is about to be dropped.
            None => return std::future::pending().await,
        }
    }
}

/// Before 1.44, NetworkManager is on the bus a moment before its objects are.
async fn list_until_it_answers(bus: &Bus, owner: &str) -> Listing {
    let mut failures = 0_u32;
    loop {
        let error = match objects::list(bus, owner).await {
            Ok(listing) => return listing,
            Err(error) => error,
        };
        failures = failures.saturating_add(1);
        let delay = back_off(FIRST_LISTING_RETRY, LONGEST_LISTING_RETRY, failures);
        if delay == LONGEST_LISTING_RETRY {
            tracing::warn!(
                "scripts get no network events: cannot list NetworkManager's objects: {error}"
            );
        } else {
            tracing::debug!("cannot list NetworkManager's objects: {error}");
        }
        sleep(delay).await;
    }
}

/// Follows one NetworkManager process.
struct Follower<'a> {
    bus: &'a Bus,
    owner: &'a str,
    queue: &'a Queue<'a>,
    record: &'a Record,
    mirror: Mirror,
    /// The mirror began with the effect of every signal before this.
    listed_at: Sequence,
    /// Made, and not yet in the outbox.
    new_events: Vec<Event>,
    outbox: Outbox,
}

impl<'a> Follower<'a> {
    fn new(
        bus: &'a Bus,
        owner: &'a str,
        listing: Listing,
        queue: &'a Queue<'a>,
        record: &'a Record,
    ) -> Self {
        let (mirror, new_events) = record.with(|announced| {
            let is_new = announced.networkmanager != owner;
            if is_new {
                announced.networkmanager = owner.into();
                announced.connections.clear();
            }
            let (mirror, ups) = Mirror::new(listing.objects, &announced.connections);
            let connectivity = mirror.first_connectivity();
            // A NetworkManager that has just started has yet to take its devices back.
            let missed = if is_new {
                Vec::from_iter(connectivity)
            } else {
                announced.standing.catch_up(&mirror.ups(), connectivity)
            };
            (mirror, [missed, ups].concat())
        });
        Self {
            bus,
            owner,
            queue,
            record,
            mirror,
            listed_at: listing.position,
            new_events,
            outbox: Outbox::default(),
        }
    }

    /// Returns the next owner, when this NetworkManager ends or is replaced.
    async fn follow(mut self, inbox: &mut Inbox) -> Option<String> {
        let mut known_until = Instant::now();
        loop {
            self.fill_outbox();
            let events = self.outbox.take(known_until, &mut self.mirror);
            self.hand_on(events);

            let deadline = self.outbox.deadline();
            let flow = tokio::select! {
                biased;
                () = sleep_until(deadline) => {
                    known_until = Instant::now();
                    self.catch_up(inbox).await
                }
                notice = inbox.recv() => self.take_in(notice),
            };
            if let ControlFlow::Break(next_owner) = flow {
                self.fill_outbox();
                let events = self.outbox.take_all(&mut self.mirror);
                self.hand_on(events);
                return next_owner;
            }
        }
    }

    /// Takes in every signal that NetworkManager has had due, however busy either of us is.
    async fn catch_up(&mut self, inbox: &mut Inbox) -> ControlFlow<Option<String>> {
        let caught_up_at =
            match timeout(bus::TIMEOUT, objects::catch_up(self.bus, self.owner)).await {
                Ok(Ok(position)) => position,
                failure => {
                    tracing::debug!("NetworkManager does not answer: {failure:?}");
                    return ControlFlow::Continue(());
                }
            };
        while let Ok(notice) = timeout(DELIVERY_TIME, inbox.recv()).await {
            let is_later = matches!(&notice, Some(Notice::Signal(message)) if message.recv_position() > caught_up_at);
            self.take_in(notice)?;
            if is_later {
                break;
            }
        }
        ControlFlow::Continue(())
    }

    fn take_in(&mut self, notice: Option<Notice>) -> ControlFlow<Option<String>> {
        let message = match notice {
            Some(Notice::Signal(message)) => message,
            Some(Notice::Owner(next_owner)) => return ControlFlow::Break(next_owner),
            None => return ControlFlow::Break(None),
        };
        if message.recv_position() > self.listed_at {
            match objects::decode(&message) {
                Ok(Some(signal)) => self.new_events.extend(self.mirror.apply(signal)),
                Ok(None) => {}
                Err(error) => tracing::debug!("cannot read a signal of NetworkManager's: {error}"),
            }
        }
        ControlFlow::Continue(())
    }

    fn fill_outbox(&mut self) {
        for event in self.new_events.drain(..) {
            self.outbox.put(Instant::now(), event, &self.mirror);
        }
    }

    fn hand_on(&self, events: Vec<Event>) {
        // An `up` that is still held must not count as announced.
        if !events.is_empty() && self.outbox.is_empty() {
            self.record
                .with(|announced| announced.connections = self.mirror.announced());
        }
        self.queue.make_room_for(self.mirror.connections_up());
        for event in events {
            self.queue.push(event);
        }
    }
}
