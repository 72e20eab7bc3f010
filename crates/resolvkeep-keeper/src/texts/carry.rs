//! Carrying the file's text across a step of ours that puts another in its place.
//!
//! NetworkManager rewrites the file when our claim ends, as at any change of its `rc-manager`.
//! Without us there would have been no such write, so we undo it. And a link that takes its
//! stand-in's place shows the target, which lacks what was written to the stand-in.

use resolvkeep_core::{observed::Observation, text};

#[derive(Debug)]
pub struct Carry {
    /// What the file would hold without that step.
    text: Vec<u8>,
    displaced_by: Displacer,
}

/// What the step will put there. Any other text is a real change, and stands.
#[derive(Debug)]
enum Displacer {
    Text(Vec<u8>),
    /// NetworkManager has never written, and so has no server. It may still have a search domain.
    NmsEmptyText,
}

impl Carry {
    pub fn new(text: &[u8], displaced_by: &[u8]) -> Self {
        Self {
            text: text.to_vec(),
            displaced_by: Displacer::Text(displaced_by.to_vec()),
        }
    }

    pub fn across_nms_first_write(text: &[u8]) -> Self {
        Self {
            text: text.to_vec(),
            displaced_by: Displacer::NmsEmptyText,
        }
    }

    /// If someone writes the file before the step, theirs becomes the text to put back.
    pub fn observed(&mut self, observation: &Observation) {
        if observation.regular_file().is_some() && !self.is_due(observation) {
            self.text = observation.trusted_bytes();
        }
    }

    /// The text to put back, if the step has displaced it.
    pub fn due_text(&self, observation: &Observation) -> Option<&[u8]> {
        if self.is_due(observation) {
            Some(&self.text)
        } else {
            None
        }
    }

    fn is_due(&self, observation: &Observation) -> bool {
        let bytes = observation.bytes();
        match &self.displaced_by {
            Displacer::Text(text) => observation.regular_file().is_some() && bytes == text,
            Displacer::NmsEmptyText => {
                text::has_networkmanager_header(bytes) && text::each_server(bytes).next().is_none()
            }
        }
    }
}
