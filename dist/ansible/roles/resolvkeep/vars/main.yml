---
__resolvkeep_settings_file: /etc/resolvkeep/config.d/60-ansible.toml

# By the words that tasks/main.yml gets from the host.
__resolvkeep_has_rpm: "{{ 'rpm' in __resolvkeep_host.stdout_lines }}"
__resolvkeep_has_binary: "{{ 'binary' in __resolvkeep_host.stdout_lines }}"
__resolvkeep_has_timer: "{{ 'timer' in __resolvkeep_host.stdout_lines }}"
__resolvkeep_was_in_use: "{{ 'daemon' in __resolvkeep_host.stdout_lines }}"

__resolvkeep_wants_rpm: "{{ resolvkeep_state == 'present' and resolvkeep_rpm | length > 0 }}"
__resolvkeep_uses_rpm: "{{ __resolvkeep_has_rpm | bool or __resolvkeep_wants_rpm | bool }}"
__resolvkeep_wants_binary: "{{ resolvkeep_binary | length > 0 and not __resolvkeep_uses_rpm | bool }}"
__resolvkeep_program: "{{ '/usr/bin' if __resolvkeep_uses_rpm | bool else '/usr/local/bin' }}/resolvkeep"

# The version that the host will have, before it has it.
__resolvkeep_candidate: >-
  {{ __resolvkeep_stage.path ~ '/unpacked/usr/bin/resolvkeep' if __resolvkeep_wants_rpm | bool
     else __resolvkeep_stage.path ~ '/upload' if __resolvkeep_wants_binary | bool
     else __resolvkeep_program }}
__resolvkeep_installer: "{{ __resolvkeep_candidate if __resolvkeep_wants_binary | bool else __resolvkeep_program }}"
# When `install` refuses a host, it has changed nothing, and prints no report.
__resolvkeep_install_began: "{{ __resolvkeep_install.stdout | default('') | length > 0 }}"

__resolvkeep_sets_up_forwarder: "{{ resolvkeep_forwarder not in ['', 'none'] }}"
# A host may keep an RPM that lacks a flag, and so also lacks what that would turn off.
__resolvkeep_install_flags: >-
  {{ '--with-dispatch' if resolvkeep_dispatch | bool
     else '--without-dispatch' if '--without-dispatch' in __resolvkeep_help.stdout else '' }}
  {{ '--forwarder ' ~ resolvkeep_forwarder if __resolvkeep_sets_up_forwarder | bool
     else '--without-forwarder' if resolvkeep_forwarder == 'none' and '--without-forwarder' in __resolvkeep_help.stdout
     else '' }}
__resolvkeep_report_flags: "--format json {{ '--dry-run' if ansible_check_mode else '' }}"
