//! What a choice of the node's address is asked to go by.

use std::net::IpAddr;

use super::{Inputs, Remembered};

/// What a choice depends on, besides the host's addresses.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// What the settings and the cluster say.
    pub inputs: &'a Inputs,
    /// The addresses that kubelet has been given, the primary first.
    pub kubelets: &'a [IpAddr],
    /// The answer is about to be given to kubelet.
    pub goes_to_kubelet: bool,
    /// The choices made earlier in this boot.
    pub remembered: &'a Remembered,
}
