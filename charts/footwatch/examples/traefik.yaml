# Has Traefik verify the pods' certificate. values.yaml names it as NAMESPACE-NAME@kubernetescrd.
apiVersion: traefik.io/v1alpha1
kind: ServersTransport
metadata:
  name: pods
  namespace: footwatch
spec:
  # RELEASE-care. The gateway has the same certificate.
  serverName: footwatch-care
  rootCAs:
    - secret: footwatch-tls
