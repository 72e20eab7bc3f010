# Boots the workers from the image that the Containerfile beside this file builds.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 99-worker-image
  labels:
    machineconfiguration.openshift.io/role: worker
spec:
  osImageURL: registry.example.com/rhcos-resolvkeep@sha256:DIGEST
