//! The choices made since boot. A stored format.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::Inputs;

const MOST_KEPT: usize = 16;

/// Latest first. A choice stands until an address comes that fits the inputs better.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remembered {
    choices: Vec<EarlierChoice>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct EarlierChoice {
    inputs: String,
    addresses: Vec<IpAddr>,
}

impl Remembered {
    /// Remembers a choice, primary first, in place of any made with the same inputs.
    pub fn record(&mut self, inputs: &Inputs, addresses: Vec<IpAddr>) {
        if !addresses.is_empty() && self.chosen_with(inputs) != addresses {
            let inputs = summary(inputs);
            self.choices.retain(|earlier| earlier.inputs != inputs);
            self.choices.insert(0, EarlierChoice { inputs, addresses });
            self.choices.truncate(MOST_KEPT);
        }
    }

    pub(super) fn chosen_with(&self, inputs: &Inputs) -> &[IpAddr] {
        let inputs = summary(inputs);
        self.choices
            .iter()
            .find(|earlier| earlier.inputs == inputs)
            .map_or(&[], |earlier| &earlier.addresses)
    }

    pub(super) fn latest(&self) -> &[IpAddr] {
        self.choices
            .first()
            .map_or(&[], |earlier| &earlier.addresses)
    }
}

fn summary(inputs: &Inputs) -> String {
    let networks = inputs
        .machine_networks
        .iter()
        .map(|network| format!("network {network}"));
    let vips = inputs.vips.iter().map(|vip| format!("vip {vip}"));
    let hints = inputs.hints.iter().map(|hint| format!("hint {hint}"));
    let family = inputs.family.map(|family| family.to_string());
    networks
        .chain(vips)
        .chain(hints)
        .chain(family)
        .collect::<Vec<_>>()
        .join(", ")
}
