---
argument_specs:
  main:
    short_description: Install, configure or remove resolvkeep
    options:
      resolvkeep_state:
        description: With C(absent), the settings and the RPM go too. Config files of your own stay.
        type: str
        choices: [present, absent]
        default: present
      resolvkeep_rpm:
        description: The RPM, on the control node. It replaces an older one, or an installed binary.
        type: str
        default: ""
      resolvkeep_binary:
        description:
          - The static binary, on the control node. A host that has or gets the RPM uses the RPM's.
          - With neither this nor I(resolvkeep_rpm), a host keeps the version that it has.
        type: str
        default: ""
      resolvkeep_settings:
        description: Any settings of resolvkeep(5). A key may be dotted or nested, and a null leaves it out.
        type: dict
        default: {}
      resolvkeep_config:
        description: More settings, as TOML.
        type: str
        default: ""
      resolvkeep_forwarder:
        description:
          - The local resolver to set up for forwarding. It must be installed.
          - C(none) undoes that. By default, the resolver stays as it is.
        type: str
        choices: ["", dnsmasq, coredns, unbound, none]
        default: ""
      resolvkeep_dispatch:
        description: Whether to run the scripts in /etc/resolvkeep/dispatcher.d.
        type: bool
        default: false
      resolvkeep_metrics:
        description: Whether a timer writes metrics for node_exporter. By default, it stays as it is.
        type: bool
      resolvkeep_check_health:
        description: Whether to fail unless C(resolvkeep status) passes.
        type: bool
        default: true
