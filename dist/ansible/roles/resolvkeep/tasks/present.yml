---
- name: Check that there is something to install
  ansible.builtin.assert:
    that: __resolvkeep_uses_rpm | bool or __resolvkeep_wants_binary | bool or __resolvkeep_has_binary | bool
    fail_msg: This host has no resolvkeep, so set resolvkeep_rpm or resolvkeep_binary.
    quiet: true

- name: Check that the forwarder is installed
  ansible.builtin.assert:
    that: resolvkeep_forwarder in __resolvkeep_host.stdout_lines
    fail_msg: "{{ resolvkeep_forwarder }}.service is missing or masked, so install {{ resolvkeep_forwarder }} first."
    quiet: true
  when: __resolvkeep_sets_up_forwarder | bool

- name: Check that the host has the timer for metrics, or gets it
  ansible.builtin.assert:
    that: __resolvkeep_has_timer | bool or __resolvkeep_wants_rpm | bool or __resolvkeep_wants_binary | bool
    fail_msg: resolvkeep-metrics.timer is missing or masked. If this host's resolvkeep is too old, give a newer one.
    quiet: true
  when: resolvkeep_metrics | default(false) | bool and (__resolvkeep_has_rpm | bool or __resolvkeep_was_in_use | bool)

# Hardened hosts run no program from /tmp or /var/tmp.
- name: Make a folder to work in
  ansible.builtin.tempfile:
    path: /var/lib
    prefix: ansible-resolvkeep.
    state: directory
  register: __resolvkeep_stage
  check_mode: false
  changed_when: false

- name: Try it all out, and then install it
  block:
    - name: Try the settings on the version that the host will have
      ansible.builtin.import_tasks: rehearse.yml

    - name: Install
      ansible.builtin.import_tasks: install.yml
  always:
    - name: Remove the folder
      ansible.builtin.file:
        path: "{{ __resolvkeep_stage.path }}"
        state: absent
      check_mode: false
      changed_when: false

# A forwarder or systemd-resolved may take a moment to follow, and on a loaded host an answer may miss
# the short deadline of `status`. Check mode can judge only a host that it would not change.
- name: Check that names resolve
  ansible.builtin.command: "{{ __resolvkeep_program }} status"
  register: __resolvkeep_status
  until: __resolvkeep_status.rc == 0
  retries: 10
  delay: 2
  check_mode: false
  changed_when: false
  when:
    - resolvkeep_check_health | bool
    - not ansible_check_mode or not (__resolvkeep_install is skipped or __resolvkeep_install is changed)
