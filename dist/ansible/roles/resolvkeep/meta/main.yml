---
galaxy_info:
  role_name: resolvkeep
  namespace: resolvkeep
  author: The resolvkeep project
  description: Keeps the local resolver first in /etc/resolv.conf
  license: Apache-2.0
  min_ansible_version: "2.10"
  platforms:
    - name: EL
      versions: ["7", "8", "9", "10"]
  galaxy_tags: [dns, networking, system]
dependencies: []
