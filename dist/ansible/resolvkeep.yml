---
- name: Manage resolvkeep
  hosts: all
  become: true
  gather_facts: false
  roles:
    - resolvkeep
