# All that `resolvkeep machineconfig` reads of an install-config. 99-worker-resolvkeep.yaml is made from it.
baseDomain: test
metadata:
  name: cluster
networking:
  machineNetwork:
  - cidr: 192.0.2.0/24
  serviceNetwork:
  - 172.30.0.0/16
platform:
  baremetal:
    apiVIPs: [192.0.2.5]
    ingressVIPs: [192.0.2.6]
