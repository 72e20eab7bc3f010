//! musl asks all the file's servers at once, and believes the first answer.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use resolvkeep_core::{
    finding::{Code, Finding},
    text::{self, Server},
};

use super::targets;
use crate::inspect::{
    Survey,
    dns::{self, Answer},
};

/// The pin must lose each, so that a cold cache or a busy moment does not count.
const ROUNDS: usize = 5;
/// Less may be our own delay in reading the replies.
const LEAST_LEAD: Duration = Duration::from_millis(3);

struct Finish {
    server: Server,
    answer: Answer,
    time: Duration,
}

/// The finding if another server's answer for `name` keeps beating the pin's address.
pub async fn race(survey: &Survey<'_>, name: &str, deadline: Instant) -> Option<Finding> {
    // Where lookups go to systemd-resolved, the file's servers may take only TLS.
    let mut rivals = targets::in_the_file(survey);
    rivals.retain(|server| !survey.is_tls_only(server));
    let mut servers = text::glibc_servers(survey.text()).into_iter();
    let pin = servers.find(|server| server.is_one_of(&survey.rules.pins))?;
    let mut evidence = None;
    for _ in 0..ROUNDS {
        evidence = Some(lost_round(&pin, &rivals, name, deadline).await?);
    }
    let cure = format!(
        "have the local resolver answer sooner; or have it forward, set `max_nameservers = {}`, \
         and run `resolvkeep reload`",
        survey.settings.nameservers.len()
    );
    Some(Finding::new(Code::MuslRace, evidence?, cure))
}

async fn lost_round(
    pin: &Server,
    rivals: &[Server],
    name: &str,
    deadline: Instant,
) -> Option<String> {
    let started = Instant::now();
    let ask = async |server: &Server| Finish {
        server: server.clone(),
        answer: dns::ask(server, name, deadline).await,
        time: started.elapsed(),
    };
    // Whoever is later than the pin has lost, so nobody waits for them.
    let first = std::cell::RefCell::new(None);
    let ask_rival = async |server| {
        let finish = ask(server).await;
        if finish.answer.is_final() {
            first.borrow_mut().get_or_insert(finish);
        }
        std::future::pending::<()>().await;
    };
    let pin = tokio::select! {
        biased;
        pin = ask(pin) => pin,
        _ = join_all(rivals.iter().map(ask_rival)) => return None,
    };
    evidence(name, &pin, &first.take()?)
}

fn evidence(name: &str, pin: &Finish, winner: &Finish) -> Option<String> {
    let lead = pin.time.saturating_sub(winner.time);
    let is_harmful = pin.answer.is_found() && !winner.answer.overlaps(&pin.answer);
    (is_harmful && lead >= LEAST_LEAD).then(|| {
        format!(
            "{} says {} for {name}, {} ms before {} says {}, and programs that use musl take the first answer",
            winner.server,
            winner.answer,
            lead.as_millis(),
            pin.server,
            pin.answer
        )
    })
}
