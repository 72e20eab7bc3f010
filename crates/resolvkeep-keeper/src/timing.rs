//! Every delay that the machine keeps, with its reason.

use std::time::Duration;

/// A file with no server may be half of an admin's `rm` and `ln -s`, or a script's `>` and `>>`.
pub const UNFINISHED_TEXT_WAIT: Duration = Duration::from_millis(250);
/// How long one writer may keep the file open before we replace it regardless.
pub const OPEN_WRITER_TIMEOUT: Duration = Duration::from_secs(2);
/// The same for a series of writers, each of which stays within its own time.
pub const ALL_WRITERS_TIMEOUT: Duration = Duration::from_secs(10);
/// No event need follow a refused lease, so a blocked write is tried at least this often.
pub const LONGEST_BLOCKED_RETRY: Duration = Duration::from_millis(100);
/// A command has no later pass, so it gives up on a file that never rests.
pub const COMMAND_WRITE_TIMEOUT: Duration = Duration::from_secs(4);
/// Without inotify, this is how we learn of changes.
pub const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The CPU time that others' writes may cost before we slow down. It pays for a burst of some hundreds.
pub const BUSY_FILE_CPU_CREDIT: Duration = Duration::from_millis(500);
/// A shorter pause would cost more than it saves, and show nothing of the writer.
pub const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
/// However much a repair costs, the file is right this soon after its last write.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A write after this long a calm is repaired at once, whatever came before.
pub const CALM_FILE_TIME: Duration = Duration::from_secs(1);
/// A rival that answers more slowly leaves the file right nearly always, at little cost.
pub const PROMPT_ANSWER_TIME: Duration = Duration::from_millis(45);
/// In a fight these take turns. They differ by more than [`FIGHT_ENDS_AFTER`], so that no steady
/// writer falls into step with both, and seems to answer.
pub const FIGHT_PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_millis(700)];
/// A repair that lasts this long has ended the fight.
pub const FIGHT_ENDS_AFTER: Duration = Duration::from_millis(350);

/// A writer can find the old file before our swap, and open it after.
pub const RETIRED_FILE_WAIT: Duration = Duration::from_millis(100);
/// How often we read a replaced file that a writer still has open.
pub const RETIRED_FILE_INTERVAL: Duration = Duration::from_secs(1);
/// Without leases we cannot tell whether a slow writer has finished with a replaced file.
pub const RETIRED_FILE_BLIND_WAIT: Duration = Duration::from_secs(2);

/// Someone's `rm -r` would fail if we put our file back while it is still at work.
pub const RESTORE_WAIT: Duration = Duration::from_millis(250);

/// The bus's socket appears a moment before it listens, and NetworkManager's name a moment before
/// its objects.
pub const FIRST_BUS_RETRY: Duration = Duration::from_millis(10);
/// A bus or a NetworkManager that hangs gives no sign of its recovery.
pub const LONGEST_BUS_RETRY: Duration = Duration::from_secs(2);
/// A signal has no reply, so we give NetworkManager this long to write the file after SIGHUP.
pub const SIGHUP_WAIT: Duration = Duration::from_secs(1);
/// How long a starting NetworkManager may take to handle SIGHUP. One that takes longer is stuck
/// before it has read its config.
pub const NM_START_TIMEOUT: Duration = Duration::from_secs(2);
pub const NM_START_INTERVAL: Duration = Duration::from_millis(50);
/// An admin who edits NetworkManager's config is about to reload it. If we claimed meanwhile, we
/// would take their reload for ours.
pub const ADMINS_RELOAD_WAIT: Duration = Duration::from_secs(1);
/// NetworkManager looks whether the file is a link, and only then writes and renames its own.
pub const RESTORED_LINK_WAIT: Duration = Duration::from_secs(2);
/// NetworkManager lacks its servers for a moment whenever it renews a lease. After this long, a
/// text with no server is meant.
pub const HELD_SERVERS_TIMEOUT: Duration = Duration::from_secs(60);

/// NetworkManager waits this long for DHCP, so until then a host without its servers or its address
/// may be healthy. It is shorter than [`HELD_SERVERS_TIMEOUT`], so a hold is logged before it ends.
pub const NETWORK_SETTLING_TIME: Duration = Duration::from_secs(45);

/// How long systemd-resolved may take to come back with a new config.
pub const RESOLVED_START_TIMEOUT: Duration = Duration::from_secs(5);
/// How often we ask resolved meanwhile.
pub const RESOLVED_START_INTERVAL: Duration = Duration::from_millis(50);
/// After a failure, or when another program undoes our settings at once.
pub const RESOLVED_RETRY: Duration = Duration::from_millis(2500);
/// Longer than a link is usually without its servers in a flap, and than the pin takes to reload.
pub const RESOLVED_SETTLING_TIME: Duration = Duration::from_millis(500);

/// How long the fallback waits for the next daemon. systemd starts one after half a second.
pub const COMEBACK_TIMEOUT: Duration = Duration::from_secs(5);
pub const COMEBACK_INTERVAL: Duration = Duration::from_millis(250);

/// Longer than duplicate address detection takes. On an interface that is down it never ends.
pub const TENTATIVE_ADDRESS_TIMEOUT: Duration = Duration::from_secs(3);
/// Longer than an address is usually gone when it moves to a bridge, which takes a new lease.
pub const MOVING_ADDRESS_TIMEOUT: Duration = Duration::from_secs(20);
/// Each try may parse a large install-config.
pub const LONGEST_ADDRESS_RETRY: Duration = Duration::from_secs(300);
