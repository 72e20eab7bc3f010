# Has the cluster layer the RPM, which you serve, into its workers' image. Older versions of
# OpenShift lack this API, and take the Containerfile beside this file.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineOSConfig
metadata:
  name: worker
spec:
  machineConfigPool:
    name: worker
  imageBuilder:
    imageBuilderType: Job
  renderedImagePushSpec: registry.example.com/rhcos-resolvkeep:latest
  renderedImagePushSecret:
    name: push-secret
  containerFile:
  - containerfileArch: NoArch
    content: |
      FROM configs AS final
      RUN rpm -i https://files.example.com/resolvkeep.x86_64.rpm && ostree container commit
