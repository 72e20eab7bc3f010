---
# The program comes before the settings, which an older one may not know.
# yum and dnf would first ask their repositories, on a host whose DNS may be what is broken.
- name: Install the RPM # noqa: command-instead-of-module
  ansible.builtin.command: >-
    rpm --upgrade {{ '--test' if ansible_check_mode else '' }} {{ __resolvkeep_stage.path }}/upload
  register: __resolvkeep_new_rpm
  check_mode: false
  changed_when: true
  when: __resolvkeep_wants_rpm | bool and __resolvkeep_package.stdout == 'missing'

- name: Say why the binary is not installed
  ansible.builtin.debug:
    msg: This host keeps its RPM, and does not get resolvkeep_binary. To upgrade it, set resolvkeep_rpm.
  when: resolvkeep_binary | length > 0 and __resolvkeep_has_rpm | bool and not __resolvkeep_wants_rpm | bool

- name: Make the folder for the settings
  ansible.builtin.file:
    path: "{{ __resolvkeep_settings_file | dirname }}"
    state: directory
    mode: "0755"
  register: __resolvkeep_new_folder

- name: Write the settings
  ansible.builtin.template:
    src: settings.toml.j2
    dest: "{{ __resolvkeep_settings_file }}"
    mode: "0644"
  register: __resolvkeep_new_settings

- name: Turn scripts off, where install has no flag for that
  ansible.builtin.service:
    name: resolvkeep-dispatch
    enabled: false
    state: stopped
    use: systemd
  when:
    - not resolvkeep_dispatch | bool
    - "'dispatch' in __resolvkeep_host.stdout_lines"
    - "'--without-dispatch' not in __resolvkeep_help.stdout"

- name: Put it all into effect
  block:
    # It copies a new binary into place, unless it refuses the host, and restarts the daemon for that
    # or for new settings. In check mode, it could not see what the tasks above would have done.
    - name: Run resolvkeep install
      ansible.builtin.command: >-
        {{ __resolvkeep_installer }} install {{ __resolvkeep_install_flags }} {{ __resolvkeep_report_flags }}
      register: __resolvkeep_install
      check_mode: false
      changed_when: __resolvkeep_install.stdout != '' and (__resolvkeep_install.stdout | from_json).changed
      when: not ansible_check_mode or not (__resolvkeep_new_rpm is changed or __resolvkeep_new_settings is changed)
  rescue:
    - name: Go back to how the host was
      ansible.builtin.import_tasks: go_back.yml
      when: not ansible_check_mode

    - name: Fail as resolvkeep install did
      ansible.builtin.fail:
        msg: "{{ __resolvkeep_install.stderr | default(ansible_failed_result) }}"

# A timer that the host lacked is off already, and in check mode it is still missing.
- name: Turn the metrics on or off
  ansible.builtin.service:
    name: resolvkeep-metrics.timer
    enabled: "{{ resolvkeep_metrics | bool }}"
    state: "{{ 'started' if resolvkeep_metrics | bool else 'stopped' }}"
    use: systemd
  notify: Update resolvkeep's systemd preset
  when:
    - resolvkeep_metrics is defined
    - __resolvkeep_has_timer | bool or (resolvkeep_metrics | bool and not ansible_check_mode)
