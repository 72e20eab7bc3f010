//! Asking resolved which of the host's servers it reaches only over TLS.

use resolvkeep_core::{
    forwarding::{self, ResolvedTransports},
    resolved::Answer,
    text::Server,
};

#[derive(Debug, Default)]
enum Progress {
    #[default]
    Due,
    Asked,
    /// `None` if resolved is not running.
    Answered(Option<ResolvedTransports>),
}

/// An answer counts only for the servers that the host had when we asked.
#[derive(Debug, Default)]
pub struct TransportQuery {
    /// The host's servers. `None` where lookups do not go to resolved.
    servers: Option<Vec<Server>>,
    progress: Progress,
}

impl TransportQuery {
    pub fn about(servers: Option<&[Server]>) -> Self {
        Self {
            servers: servers.map(<[Server]>::to_vec),
            progress: Progress::Due,
        }
    }

    pub fn servers(&self) -> Option<&[Server]> {
        self.servers.as_deref()
    }

    pub fn asked(&mut self) {
        if let Progress::Due = self.progress {
            self.progress = Progress::Asked;
        }
    }

    pub fn answered(&mut self, answer: Option<&Answer>) {
        if !matches!(self.progress, Progress::Due) {
            self.progress = Progress::Answered(answer.map(Answer::transports));
        }
    }

    pub fn result(&self) -> forwarding::Resolved<'_> {
        match &self.progress {
            _ if self.servers.is_none() => forwarding::Resolved::NotInUse,
            Progress::Due | Progress::Asked => forwarding::Resolved::Awaited,
            Progress::Answered(None) => forwarding::Resolved::Silent,
            Progress::Answered(Some(answer)) => forwarding::Resolved::Says(answer),
        }
    }
}
