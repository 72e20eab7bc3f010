---
# These write only to the role's own folder, so they also run in check mode.
- name: Upload the RPM or the binary
  ansible.builtin.copy:
    src: "{{ resolvkeep_rpm if __resolvkeep_wants_rpm | bool else resolvkeep_binary }}"
    dest: "{{ __resolvkeep_stage.path }}/upload"
    mode: "0700"
  check_mode: false
  diff: false
  changed_when: false
  when: __resolvkeep_wants_rpm | bool or __resolvkeep_wants_binary | bool

# A small host may lack cpio, and RHEL 7 lacks rpm2archive.
- name: Unpack the RPM, and see whether the host has it
  ansible.builtin.shell:
    cmd: |
      set -e
      rpm --install --root "$PWD/unpacked" --nodeps --noscripts --excludedocs "$PWD/upload" >&2
      if ! rpm --quiet --query "$(rpm --query --package upload)"; then echo missing; fi
    chdir: "{{ __resolvkeep_stage.path }}"
  register: __resolvkeep_package
  check_mode: false
  changed_when: false
  when: __resolvkeep_wants_rpm | bool

- name: Write a draft of the settings
  ansible.builtin.template:
    src: settings.toml.j2
    dest: "{{ __resolvkeep_stage.path }}/settings.toml"
    mode: "0644"
  check_mode: false
  diff: false
  changed_when: false

# Two files that are each valid can still contradict each other.
- name: Check the draft beside the host's other config files
  ansible.builtin.shell:
    cmd: |
      set -e
      mkdir -p image/etc/resolvkeep/config.d
      for file in /etc/resolvkeep/config.toml /etc/resolvkeep/config.d/*.toml; do
          if test -f "$file"; then cat "$file" > "image$file"; fi
      done
      if test -f {{ __resolvkeep_settings_file }}; then cp {{ __resolvkeep_settings_file }} earlier.toml; fi
      cat settings.toml > image{{ __resolvkeep_settings_file }}
      {{ __resolvkeep_candidate | quote }} install --dry-run --root image > /dev/null
      {{ __resolvkeep_candidate | quote }} install --help
    chdir: "{{ __resolvkeep_stage.path }}"
  register: __resolvkeep_help
  check_mode: false
  changed_when: false

- name: Check that this version can set up a forwarder
  ansible.builtin.assert:
    that: "'--forwarder' in __resolvkeep_help.stdout"
    fail_msg: This host's resolvkeep is too old for resolvkeep_forwarder, so give a newer one. An RPM takes resolvkeep_rpm.
    quiet: true
  when: __resolvkeep_sets_up_forwarder | bool
