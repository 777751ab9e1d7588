apiVersion: v2
name: footwatch
description: "Diabetic foot surveillance: EHR events in, care-team alerts out"
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
