# It has one try, so it needs the database to be up.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 0
  template:
    spec: {restartPolicy: Never, containers: [{name: migrate, image: "PROBE", args: [fetch, "http://db"]}]}
