---
# The RPM's own script does this too, but hides a failure.
- name: Run resolvkeep uninstall
  ansible.builtin.command: "{{ __resolvkeep_program }} uninstall {{ __resolvkeep_report_flags }}"
  register: __resolvkeep_uninstall
  check_mode: false
  changed_when: __resolvkeep_uninstall.stdout != '' and (__resolvkeep_uninstall.stdout | from_json).changed
  when: __resolvkeep_has_rpm | bool or __resolvkeep_has_binary | bool

- name: Remove the settings
  ansible.builtin.file:
    path: "{{ __resolvkeep_settings_file }}"
    state: absent

- name: Erase the RPM # noqa: command-instead-of-module
  ansible.builtin.command: rpm --erase {{ '--test' if ansible_check_mode else '' }} resolvkeep
  check_mode: false
  changed_when: true
  when: __resolvkeep_has_rpm | bool

- name: Remove the config's folders, if they are empty
  ansible.builtin.command:
    cmd: find /etc/resolvkeep -depth -type d -empty -delete -print
    removes: /etc/resolvkeep
  register: __resolvkeep_folders
  changed_when: __resolvkeep_folders.stdout.startswith('/')
  when: not ansible_check_mode
