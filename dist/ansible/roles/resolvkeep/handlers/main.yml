---
# The preset lists the units that are enabled, so the next run would otherwise change it.
- name: Update resolvkeep's systemd preset
  ansible.builtin.command: "{{ __resolvkeep_program }} install"
  changed_when: true

# For tasks of yours that put a file in /etc/resolvkeep/config.d after the role has run.
- name: Reload resolvkeep
  ansible.builtin.service:
    name: resolvkeep
    state: reloaded
    use: systemd
  when: resolvkeep_state == 'present' and not ansible_check_mode
