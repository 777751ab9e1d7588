apiVersion: 1
providers:
  - name: footwatch
    type: file
    options: {path: /etc/footwatch/dashboards}
