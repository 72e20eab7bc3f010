//! A throwaway host cannot harm the machine that it runs on. These only read its limits.

use resolvkeep_lab::*;

/// `CAP_SYS_MODULE`, `CAP_SYS_RAWIO`, `CAP_SYS_BOOT` and `CAP_SYS_TIME`.
const REACH_THE_KERNEL: u64 = 1 << 16 | 1 << 17 | 1 << 22 | 1 << 25;
const LARGEST_TMPFS: u64 = 1 << 30;

fn cannot_reach_the_kernel(process: &str) {
    let status = file::read_existing(&format!("/proc/{process}/status"));
    let sets: Vec<_> = status
        .lines()
        .filter_map(|line| line.strip_prefix("Cap")?.split_once(":\t"))
        .collect();
    assert!(sets.iter().any(|&(set, _)| set == "Bnd"), "{status}");
    for (set, bits) in sets {
        let bits = u64::from_str_radix(bits, 16).unwrap();
        assert_eq!(bits & REACH_THE_KERNEL, 0, "Cap{set} of {process}");
    }
}

/// Takes lines of a size and a mount point.
fn are_all_small(mounts: &str) {
    assert!(mounts.lines().count() >= 3, "{mounts}");
    for mount in mounts.lines() {
        let size: u64 = mount.split(' ').next().unwrap().parse().unwrap();
        assert!(size <= LARGEST_TMPFS, "{mount}");
    }
}

/// In our cgroup namespace, the top of a new mount is the host's own cgroup.
fn cgroup_limit(controller: &str, file_in_version_1: &str, file_in_version_2: &str) -> String {
    let is_version_1 = file::read("/proc/self/cgroup").contains(&format!(":{controller}:"));
    let (kind, name) = match is_version_1 {
        true => (format!("cgroup -o {controller}"), file_in_version_1),
        false => ("cgroup2".into(), file_in_version_2),
    };
    sh(&format!(
        "mkdir /run/{controller}; mount -t {kind} none /run/{controller}; cat /run/{controller}/{name}"
    ))
}

#[test]
fn a_host_has_capped_memory_and_tasks_and_cannot_reach_the_kernel() {
    scenario(|_| {
        cannot_reach_the_kernel("self");
        are_all_small(&sh("for folder in /run /var/lib /var/log /dev/shm; do
               echo $(df -B1 --output=size $folder | tail -1) $folder
             done"));
        let has_no_cgroup = sh("ulimit -d") == (limits::MEMORY_BYTES / 1024).to_string();
        if !has_no_cgroup {
            let memory = cgroup_limit("memory", "memory.limit_in_bytes", "memory.max");
            assert_eq!(memory, limits::MEMORY_BYTES.to_string());
            let tasks = cgroup_limit("pids", "pids.max", "pids.max");
            assert_eq!(tasks, limits::TASKS.to_string());
        }
    });
}

#[test]
fn a_booted_machine_stays_within_its_hosts_limits_and_can_still_power_off() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        machine.boot();
        cannot_reach_the_kernel("1");
        are_all_small(&machine.sh("findmnt -nrb -t tmpfs -o SIZE,TARGET"));
        // The path of a cgroup outside the host's would begin with `/..`.
        machine.outside(|| {
            let cgroups = sh("cat /proc/$(pgrep -ox systemd)/cgroup");
            assert!(!cgroups.contains("/.."), "{cgroups}");
        });
        machine.power_off();
    });
}
