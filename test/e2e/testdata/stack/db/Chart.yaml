apiVersion: v2
name: db
version: 0.1.0
