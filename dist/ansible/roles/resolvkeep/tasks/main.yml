---
# Ansible 2.10 does not read meta/argument_specs.yml.
- name: Check the variables
  ansible.builtin.assert:
    that:
      - resolvkeep_state in ['present', 'absent']
      - resolvkeep_forwarder in ['', 'dnsmasq', 'coredns', 'unbound', 'none']
      - resolvkeep_settings is mapping
    quiet: true

- name: See what the host has
  ansible.builtin.shell: |
    if test -e /usr/lib/systemd/system/resolvkeep.service; then echo rpm; fi
    if test -e /usr/local/bin/resolvkeep; then echo binary; fi
    if systemctl -q is-enabled resolvkeep-dispatch.service; then echo dispatch; fi
    if systemctl -q is-enabled resolvkeep.service || systemctl -q is-active resolvkeep.service; then echo daemon; fi
    if test "$(systemctl show -p LoadState resolvkeep-metrics.timer)" = LoadState=loaded; then echo timer; fi
    for resolver in dnsmasq coredns unbound; do
        if test "$(systemctl show -p LoadState $resolver.service)" = LoadState=loaded; then echo $resolver; fi
    done
  register: __resolvkeep_host
  check_mode: false
  changed_when: false

- name: Make resolvkeep {{ resolvkeep_state }}
  ansible.builtin.include_tasks: "{{ resolvkeep_state }}.yml"
