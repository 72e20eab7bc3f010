---
# Without the role's settings, a daemon that stayed would pin the default, which nobody chose.
# `uninstall` also takes a binary and saved settings that the host had before.
- name: Uninstall, where the daemon was not in use
  ansible.builtin.shell:
    cmd: |
      set -e
      files="/etc/resolvkeep/config.d/50-install.toml {{ '/usr/local/bin/resolvkeep' if __resolvkeep_has_binary | bool else '' }}"
      mkdir kept
      for file in $files; do
          if test -f $file; then cp -p --parents $file kept; fi
      done
      {{ __resolvkeep_installer }} uninstall
      for file in $files; do
          if test -f kept$file && ! test -e $file; then cp -p kept$file $file; fi
      done
    chdir: "{{ __resolvkeep_stage.path }}"
  changed_when: true
  when: __resolvkeep_install_began | bool and not __resolvkeep_was_in_use | bool

# Valid settings can still lose names, as with a dead pin that stands alone. No boot may find them.
- name: Go back to the earlier settings # noqa: no-handler
  ansible.builtin.shell:
    cmd: |
      set -e
      if test -f earlier.toml; then cat earlier.toml > {{ __resolvkeep_settings_file }}; else rm {{ __resolvkeep_settings_file }}; fi
      {% if __resolvkeep_new_folder is changed %}
      rmdir --parents --ignore-fail-on-non-empty {{ __resolvkeep_settings_file | dirname }}
      {% endif %}
      {% if __resolvkeep_install_began | bool %}
      if systemctl -q is-active resolvkeep.service; then systemctl restart resolvkeep.service; fi
      {% endif %}
    chdir: "{{ __resolvkeep_stage.path }}"
  changed_when: true
  when: __resolvkeep_new_settings is changed
