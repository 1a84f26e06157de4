apiVersion: v2
name: sayso
description: Let AI change a production database safely.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
