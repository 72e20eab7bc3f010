//! Puts the machine's requests to systemd-resolved, and passes on the answers.

use std::{convert::Infallible, future::pending};

use resolvkeep_core::resolved::{PinInterface, SetUpError};
use resolvkeep_host::{
    bus::Bus,
    resolved::{UNIT, ask, set_up_interface},
    systemd,
};
use resolvkeep_keeper::Input;
use tokio::sync::mpsc;

use super::nm_client::pass_on;

pub enum Request {
    Ask,
    SetUpInterface(PinInterface),
    Restart,
}

/// Each request gets exactly one answer.
pub struct Client {
    requests: mpsc::UnboundedReceiver<Request>,
    inputs: mpsc::UnboundedSender<Input>,
}

impl Client {
    pub fn new(inputs: mpsc::UnboundedSender<Input>) -> (Self, mpsc::UnboundedSender<Request>) {
        let (sender, requests) = mpsc::unbounded_channel();
        (Self { requests, inputs }, sender)
    }

    pub async fn serve(mut self) -> Infallible {
        while let Some(request) = self.requests.recv().await {
            let answer = match (request, Bus::connect().await) {
                (Request::Ask, Ok(bus)) => Input::ResolvedAnswered(ask(&bus).await.map(Box::new)),
                (Request::Ask, Err(error)) => {
                    tracing::debug!("no bus: {error}");
                    Input::ResolvedAnswered(None)
                }
                (Request::SetUpInterface(wanted), Ok(bus)) => {
                    Input::InterfaceSetUp(set_up_interface(&bus, &wanted).await)
                }
                (Request::SetUpInterface(_), Err(error)) => {
                    Input::InterfaceSetUp(Err(SetUpError::Failed(error.to_string())))
                }
                // A reload would not do: in version 257 that adds to `Domains=`, and forgets none.
                (Request::Restart, Ok(bus)) => Input::ResolvedRestarted(
                    systemd::try_restart(&bus, UNIT)
                        .await
                        .map_err(|error| error.to_string()),
                ),
                (Request::Restart, Err(error)) => Input::ResolvedRestarted(Err(error.to_string())),
            };
            pass_on(&self.inputs, answer);
        }
        pending().await
    }
}
