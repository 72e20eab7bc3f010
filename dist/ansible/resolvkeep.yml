# Installs, configures or removes resolvkeep. A second run changes nothing.
#
#   resolvkeep_binary    the static binary, on the control node; a host with the RPM uses its own
#   resolvkeep_config    settings as TOML; none by default
#   resolvkeep_dispatch  whether to run scripts; false by default
#   resolvkeep_state     present, the default, or absent
- name: Manage resolvkeep
  hosts: all
  become: true
  gather_facts: false
  vars:
    program: "{{ '/usr/bin' if package.stat.exists else '/usr/local/bin' }}/resolvkeep"
    config_file: /etc/resolvkeep/config.d/60-ansible.toml
    is_wanted: "{{ resolvkeep_state | default('present') != 'absent' }}"
    dispatch_flag: "--{{ 'with' if resolvkeep_dispatch | default(false) | bool else 'without' }}-dispatch"
    report_flags: "--format json {{ '--dry-run' if ansible_check_mode else '' }}"
  tasks:
    - name: Look for the RPM's unit
      ansible.builtin.stat:
        path: /usr/lib/systemd/system/resolvkeep.service
        get_checksum: false
      register: package

    - name: Put the binary and the settings in place
      when: is_wanted | bool
      block:
        - name: Copy the binary
          when: not package.stat.exists
          ansible.builtin.copy:
            src: "{{ resolvkeep_binary }}"
            dest: "{{ program }}"
            mode: "0755"

        - name: Make the folder for the settings
          ansible.builtin.file:
            path: "{{ config_file | dirname }}"
            state: directory
            mode: "0755"

        - name: Write the settings, if they are valid
          ansible.builtin.copy:
            content: "{{ resolvkeep_config | default('') }}\n"
            dest: "{{ config_file }}"
            mode: "0644"
            validate: "{{ program }} config --config %s"

    - name: Remove the settings
      when: not is_wanted | bool
      ansible.builtin.file:
        path: "{{ config_file }}"
        state: absent

    - name: Look for the binary
      ansible.builtin.stat:
        path: "{{ program }}"
        get_checksum: false
      register: binary

    # `install` restarts the daemon for a new binary or new settings, and fails unless the file is right.
    - name: Install or uninstall
      when: binary.stat.exists
      ansible.builtin.command: >-
        {{ program }} {{ 'install ' + dispatch_flag if is_wanted | bool else 'uninstall' }} {{ report_flags }}
      check_mode: false
      register: result
      changed_when: result.stdout != '' and (result.stdout | from_json).changed
