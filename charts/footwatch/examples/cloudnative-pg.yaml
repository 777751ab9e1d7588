apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: records
spec:
  instances: 3
  storage: {size: 200Gi}
  bootstrap:
    initdb: {database: footwatch, owner: footwatch}
  postgresql:
    # The gateway answers the EHR once an event is committed, so a failover must not lose it.
    synchronous: {method: any, number: 1}
    parameters:
      # A pod opens at most 15, and the chart scales to 36 pods.
      max_connections: "600"
