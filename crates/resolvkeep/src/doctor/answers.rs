//! What every server, and glibc, has said about one name.

use std::time::Duration;

use resolvkeep_core::finding::Finding;

use super::{
    facts::Subject,
    lookup::{Answer, Reply, Tried},
    servers::Part,
    spares::Spare,
};

/// Below glibc's shortest time-out, which is one second.
pub const SLOW: Duration = Duration::from_millis(900);

#[derive(Default)]
pub struct Lookup {
    pub name: String,
    /// The name is made up, to see whether servers forward. A denial is then as good as an address.
    pub is_ordinary: bool,
    /// The pin decides this name: there is no resolved, or resolved is to route the name to it.
    pub is_for_the_pin: bool,
    pub rows: Vec<Row>,
    /// `None` for a file that the system does not read.
    pub system: Option<(Answer, Duration)>,
    /// The system's lookup was slow, or its address was no server's, and a second try was the same.
    pub is_confirmed: bool,
    /// The name under each search domain, and by itself.
    pub tried: Vec<Tried>,
    /// A server that is not in use and has the answer, with the name that it answered for. One that
    /// is shut out only may have it.
    pub spare: Option<(Spare, String)>,
    /// A search domain of NetworkManager's that the file lacks, and under which the name is found.
    pub lost_domain: Option<String>,
    pub hosts_entry: Option<Finding>,
    /// The settings of resolved's that may keep the pin's answer from programs.
    pub obstacles_in_resolved: Vec<Finding>,
    /// An upstream's denial comes before the pin's answer.
    pub race: Option<Finding>,
    /// What a limit kept us from trying.
    pub untried: Vec<String>,
}

pub struct Row {
    pub reply: Reply,
    pub part: Part,
    /// The name that was answered, after the search list.
    pub asked: String,
    pub time: Duration,
    /// What the server said of the other family, if it had addresses in only one.
    pub other_half: Option<Answer>,
    pub ran_out_of_time: bool,
}

impl Row {
    pub fn new(reply: Reply, part: Part, asked: &str) -> Self {
        Self {
            reply,
            part,
            asked: asked.into(),
            time: Duration::ZERO,
            other_half: None,
            ran_out_of_time: false,
        }
    }

    pub fn subject(&self) -> Subject {
        match self.part {
            Part::Pin => Subject::Resolver,
            Part::Upstream | Part::Local => Subject::Upstreams,
        }
    }
}

impl Lookup {
    pub fn shown_name(&self) -> &str {
        if self.is_ordinary {
            "ordinary names"
        } else {
            &self.name
        }
    }

    pub fn pins(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.part == Part::Pin)
    }

    /// In the host's order.
    pub fn upstreams(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.part == Part::Upstream)
    }

    pub fn is_answered_by(&self, answer: &Answer) -> bool {
        answer.is_found() || (self.is_ordinary && answer.is_final())
    }

    /// Returns true if no server in use has the answer.
    pub fn lacks_a_server(&self) -> bool {
        let system = self.system.as_ref().map(|(answer, _)| answer);
        // A pin may deny a made-up name without having asked anyone.
        let rows = self
            .rows
            .iter()
            .filter(|row| !self.is_ordinary || row.part != Part::Pin);
        let mut answers = rows.map(|row| &row.reply.answer).chain(system);
        !answers.any(|answer| self.is_answered_by(answer))
    }

    /// The first that denies the name, or is silent, before `knower` has its turn.
    pub fn earlier_upstream_that_fails(&self, knower: &Row) -> Option<&Row> {
        let mut earlier = self
            .upstreams()
            .take_while(|row| row.reply.server != knower.reply.server);
        earlier.find(|row| row.reply.answer.is_final() || row.reply.answer == Answer::Silent)
    }

    /// The row at which glibc stops asking.
    pub fn accepted(&self) -> Option<&Row> {
        let in_turn = self.rows.iter().filter(|row| row.reply.turn.is_some());
        in_turn
            .filter(|row| row.reply.answer.is_final())
            .min_by_key(|row| row.reply.turn)
    }

    /// One that answers, and that glibc has to wait for.
    pub fn slow_server(&self) -> Option<&Row> {
        let last_turn = self.accepted()?.reply.turn;
        let is_waited_for = |row: &&Row| row.reply.turn.is_some() && row.reply.turn <= last_turn;
        let mut rows = self.rows.iter().filter(is_waited_for);
        rows.find(|row| row.time >= SLOW && row.reply.answer.is_a_reply())
    }

    /// The name with the search domain under which it was found, if any.
    pub fn full_name(&self) -> &str {
        self.authority().map_or(&self.name, |row| &row.asked)
    }

    /// The row that says what the name's address should be: the pin's, if it has one.
    pub fn authority(&self) -> Option<&Row> {
        let found = || self.rows.iter().filter(|row| row.reply.answer.is_found());
        found().find(|row| row.part == Part::Pin).or(found().next())
    }
}
