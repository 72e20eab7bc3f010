//! The delays of `dispatch`, each with its reason.

use std::time::Duration;

/// A listing that we give up on is still made, and stays in NetworkManager's memory until it is sent.
/// With thousands of devices it takes many seconds, so we wait, and ask again ever more rarely.
pub const LISTING_TIMEOUT: Duration = Duration::from_secs(300);

pub const FIRST_LISTING_RETRY: Duration = Duration::from_millis(50);

pub const LONGEST_LISTING_RETRY: Duration = Duration::from_secs(60);

/// NetworkManager 1.52 publishes a device's addresses and routes at most three times a second.
pub const NM_PUBLISHING_TIME: Duration = Duration::from_millis(350);
