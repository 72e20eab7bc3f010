kind: Network
spec: {serviceNetwork: [172.30.0.0/16]}
