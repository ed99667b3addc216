namespace: shop
namePrefix: test-
resources: [job.yaml]
