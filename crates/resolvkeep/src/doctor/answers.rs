//! What every server, and glibc, has said about one name.

use std::time::Duration;

use resolvkeep_core::finding::Finding;

use super::{
    lookup::{Answer, Reply, Tried},
    servers::Part,
};

/// Below glibc's shortest time-out, which is one second.
pub const SLOW: Duration = Duration::from_millis(900);

pub struct Lookup {
    pub name: String,
    pub rows: Vec<Row>,
    /// `None` for a file that the system does not read.
    pub system: Option<(Answer, Duration)>,
    /// The system's lookup was slow, or its address was no server's, and a second try was the same.
    pub is_confirmed: bool,
    /// The name under each search domain, and by itself.
    pub tried: Vec<Tried>,
    pub findings: Vec<Finding>,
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

impl Lookup {
    /// The row at which glibc stops asking.
    pub fn accepted(&self) -> Option<&Row> {
        let in_turn = self.rows.iter().filter(|row| row.reply.turn.is_some());
        in_turn
            .filter(|row| row.reply.answer.is_final())
            .min_by_key(|row| row.reply.turn)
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
