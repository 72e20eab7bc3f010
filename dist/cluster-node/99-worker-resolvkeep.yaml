---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 99-worker-resolvkeep
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  config:
    ignition:
      version: "3.2.0"
    storage:
      files:
        - path: /etc/resolvkeep/config.d/60-cluster-node.toml
          mode: 420
          overwrite: true
          contents:
            source: data:text/plain;charset=utf-8;base64,IyBGcm9tIGByZXNvbHZrZWVwIG1hY2hpbmVjb25maWdgLgpuYW1lc2VydmVycyA9IFsibm9kZS1pcCJdCm1vZGUgPSAiZm9sbG93IgpzZWFyY2ggPSBbImNsdXN0ZXIudGVzdCJdCm1heF9uYW1lc2VydmVycyA9IDMKbm9kZV9pcC5tYWNoaW5lX25ldHdvcmsgPSBbIjE5Mi4wLjIuMC8yNCJdCm5vZGVfaXAudmlwID0gWyIxOTIuMC4yLjUiLCAiMTkyLjAuMi42Il0K
    systemd:
      units:
        - name: resolvkeep.service
          contents: |
            # Shipped with resolvkeep. An upgrade replaces this file, so change it with `systemctl edit`.

            [Unit]
            Description=Keep the local resolver first in /etc/resolv.conf
            Documentation=man:resolvkeep(8)
            # Without the default dependencies, a shutdown does not stop us, and the pin stays to the end.
            DefaultDependencies=no
            # NetworkManager is not named: we never start it or stop it, and it may come and go.
            After=sysinit.target
            # A shutdown does stop us just before it unmounts our binary, which RHCOS may have under /var.
            RequiresMountsFor=/usr/bin
            Wants=resolvkeep-guard.service resolvkeep-head-start.service
            IgnoreOnIsolate=yes

            [Service]
            Type=notify
            # The pin and the claim outlast the process, so a restart or a crash fails no lookup.
            ExecStart=/usr/bin/resolvkeep run --keep-on-exit
            ExecReload=/usr/bin/resolvkeep reload
            # `after-stop` gives the file back on a real stop. After any other end, and when the binary is
            # gone or empty, the fallback gives it back unless a new daemon comes up. A mask makes systemd
            # forget this line, so a masked daemon gives the file back by itself, or else by the guard.
            ExecStopPost=-/bin/sh -c '{ test -s /usr/bin/resolvkeep && /usr/bin/resolvkeep after-stop; } || systemctl --no-block start resolvkeep-fallback.service'
            WatchdogSec=30
            TimeoutStopSec=10
            Restart=always
            RestartSec=500ms
            # A bad config, and a missing binary.
            RestartPreventExitStatus=78 203
            # This spelling and place work from systemd 219 on.
            StartLimitInterval=0

            # There is no RuntimeDirectory=, because systemd 219 erases it on a restart.
            # That version keeps the first line below, and ignores the second.
            ProtectSystem=true
            ProtectSystem=strict
            # The whole of /etc: naming only the file would make it a mount point, and rule out a rename.
            # The rest is where a symlink's target may lie.
            ReadWritePaths=/etc /run /var -/opt -/srv
            ProtectHome=read-only
            # To read, lease and replace a file that another user left, and to signal the local resolver.
            # The last is for the interface that gives systemd-resolved the local resolver.
            CapabilityBoundingSet=CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_KILL CAP_LEASE CAP_NET_ADMIN
            RestrictAddressFamilies=AF_UNIX AF_NETLINK
            IPAddressDeny=any
            NoNewPrivileges=yes
            PrivateDevices=yes
            ProtectClock=yes
            ProtectControlGroups=yes
            ProtectHostname=yes
            ProtectKernelLogs=yes
            ProtectKernelModules=yes
            ProtectKernelTunables=yes
            RestrictNamespaces=yes
            RestrictRealtime=yes
            # No RestrictSUIDSGID=: it forbids openat2(), which tells us of a mount in another namespace.
            LockPersonality=yes
            MemoryDenyWriteExecute=yes
            # Each file of ours gets its mode by name. A tighter mask would only cost each repair a chmod.
            UMask=0022
            SystemCallArchitectures=native
            # A deny list: systemd 219 knows no groups, and would read an allow list as allowing nothing.
            SystemCallFilter=~@clock @cpu-emulation @debug @module @mount @obsolete @raw-io @reboot @resources @swap
            SystemCallErrorNumber=EPERM

            [Install]
            # basic.target covers a boot without NetworkManager, into any target.
            WantedBy=NetworkManager.service basic.target multi-user.target
          enabled: true
          dropins:
            - name: 20-resolvkeep.conf
              contents: |
                # On a cluster node, the operator's prepender takes over from a daemon that cannot run.

                [Unit]
                ConditionFileIsExecutable=/usr/bin/resolvkeep
                # The off switch. The operator degrades a node on which this unit is disabled or masked.
                ConditionPathExists=!/etc/resolvkeep/off
                # A daemon that keeps crashing is given up. This many also fit in when each start times out.
                StartLimitIntervalSec=600
                StartLimitBurst=5

                [Service]
                # The usual lines would take the pin out before the prepender has put its own in.
                # During a shutdown, systemd would refuse the handover with an error.
                ExecStopPost=
                ExecStopPost=-/bin/sh -c 'systemctl is-system-running | grep -qx stopping || systemctl --no-block restart resolvkeep-handover.service'
        - name: resolvkeep-handover.service
          contents: |
            # Runs whenever the daemon has ended. The prepender stands down again if a new one comes.

            [Unit]
            Description=Hand /etc/resolv.conf back to the cluster's prepender
            # Until NetworkManager has started, the prepender's own events are still to come.
            ConditionPathExists=/run/NetworkManager/resolv.conf
            StartLimitIntervalSec=0

            # The first start may join one that has just decided to stand down, so the shell looks whether our
            # marks are still there. If they are even then, our pin is the only one, and stays. `release` needs
            # no valid config. The end of a claim has NetworkManager write the file, so the prepender follows it.
            [Service]
            Type=oneshot
            ExecStart=-/bin/systemctl start on-prem-resolv-prepender.service
            ExecStart=-/bin/sh -c '\
              systemctl show -p ActiveState -p Job resolvkeep.service | grep -qvxE "ActiveState=(inactive|failed)|Job=0?" && exit; \
              prepend() { systemctl start on-prem-resolv-prepender.service; }; \
              has_our_marks() { grep -qs "^# resolvkeep: " /etc/resolv.conf; }; \
              has_our_marks && prepend; \
              if test -e /run/NetworkManager/conf.d/99-resolvkeep.conf; then \
                /usr/bin/resolvkeep release --config /dev/null; prepend; \
              elif ! has_our_marks; then \
                /usr/bin/resolvkeep release --config /dev/null; \
              fi'
        - name: on-prem-resolv-prepender.service
          dropins:
            - name: 20-resolvkeep.conf
              contents: |
                # While resolvkeep keeps the file, set kubelet's flag and stand down. After any other answer, or
                # none, run as usual. So each start of this unit ends with the flag set, as on a stock node.

                [Unit]
                # Standing down is quick, and a few starts in a row must not stop the path unit for good.
                StartLimitIntervalSec=0

                [Service]
                ExecCondition=/bin/sh -c '! { timeout -s KILL 60 /usr/bin/resolvkeep is-keeping | grep -qx yes && touch /run/resolv-prepender-kni-conf-done; }'
