//! What a throwaway host may take from the machine that it runs on.

pub const MEMORY_BYTES: u64 = 3 << 30;
/// Processes and threads together.
pub const TASKS: u32 = 2048;
/// For a tmpfs whose options name no size.
pub const TMPFS_SIZE: &str = "size=64m";
/// For the host's `/run`, which holds all that a booted machine writes.
pub const RUN_SIZE: &str = "size=1g";
/// The capabilities that act on the kernel and the hardware, past every namespace.
pub const DROPPED_CAPABILITIES: &str = "-sys_boot,-sys_time,-sys_module,-sys_rawio";

pub const SCRIPT: &str = include_str!("limited.sh");

/// Put between `sh` and a command, they run that command under the caps on memory and tasks.
pub(crate) fn shell_arguments(cgroup_name: &str) -> [String; 6] {
    [
        "-c".into(),
        SCRIPT.into(),
        "limited.sh".into(),
        cgroup_name.into(),
        MEMORY_BYTES.to_string(),
        TASKS.to_string(),
    ]
}
