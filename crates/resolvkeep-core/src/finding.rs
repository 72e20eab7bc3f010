//! One thing that is wrong, as the log, `status`, `check` and `doctor` tell it.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use crate::code::{Code, Severity};
use crate::{escape::escape, remedy::Remedy};

/// What ends a finding. It is stored and shown as its words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cure {
    /// A daemon with today's config would mend it. A caller that knows the host can say how to get one.
    Repair,
    /// A step that was chosen from the host's state.
    Remedy(Box<Remedy>),
    /// A command or a setting, with outside text already escaped.
    Advice(String),
}

impl<Text: AsRef<str>> From<Text> for Cure {
    fn from(advice: Text) -> Self {
        Self::Advice(escape(advice.as_ref()))
    }
}

impl From<Remedy> for Cure {
    fn from(remedy: Remedy) -> Self {
        Self::Remedy(Box::new(remedy))
    }
}

impl fmt::Display for Cure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Repair => formatter.write_str("start the daemon, or run `resolvkeep apply`"),
            Self::Remedy(remedy) => remedy.fmt(formatter),
            Self::Advice(advice) => formatter.write_str(advice),
        }
    }
}

impl Serialize for Cure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cure {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::Advice)
    }
}

/// One thing that is wrong, with its evidence and its cure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The stable name of the problem.
    pub code: Code,
    /// That of the code, unless the host's state makes a warning a failure.
    pub severity: Severity,
    /// The evidence.
    pub message: String,
    pub cure: Cure,
}

impl Finding {
    /// Escapes both texts, so they may quote outside input.
    pub fn new(code: Code, evidence: impl AsRef<str>, cure: impl Into<Cure>) -> Self {
        Self {
            code,
            severity: code.severity(),
            message: escape(evidence.as_ref()),
            cure: cure.into(),
        }
    }

    /// For a code that is a warning on some hosts, and a failure on this one.
    pub fn into_failure(self) -> Self {
        Self {
            severity: Severity::Failure,
            ..self
        }
    }

    /// Its text, after its severity.
    pub fn labelled(&self) -> String {
        format!("{}: {self}", self.severity.name())
    }

    /// Returns true unless it is only a warning.
    pub fn is_failure(&self) -> bool {
        self.severity == Severity::Failure
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}: {}. Cure: {}",
            self.code.name(),
            self.message,
            self.cure
        )
    }
}

impl std::error::Error for Finding {}
