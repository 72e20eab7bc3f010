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

# rpm renames an edited config.toml. A config.toml.rpmsave with other text is from an earlier time.
- name: Erase the RPM, and keep an edited config.toml
  ansible.builtin.shell: |
    set -e
    config=/etc/resolvkeep/config.toml
    sum() { if test -f "$1"; then cksum < "$1"; fi; }
    before=$(sum $config)
    rpm --erase {{ '--test' if ansible_check_mode else '' }} resolvkeep
    if test -n "$before" && ! test -e $config && test "$(sum $config.rpmsave)" = "$before"; then
        mv $config.rpmsave $config
    fi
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
