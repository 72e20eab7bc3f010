---
# meta/argument_specs.yml says what each one means.
resolvkeep_state: present
resolvkeep_rpm: ""
resolvkeep_binary: ""
resolvkeep_settings: {}
resolvkeep_config: ""
resolvkeep_forwarder: ""
resolvkeep_dispatch: false
resolvkeep_check_health: true
