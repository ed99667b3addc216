name: kjoin cluster
description: Create a Kubernetes cluster with kjoin, and delete it when the job ends
inputs:
  config:
    description: The path of a config file, kind's or kjoin's
  cluster_name:
    description: The cluster's name
    default: chart-testing
  node_image:
    description: The nodes' image
  kubeconfig:
    description: The kubeconfig file to write, in place of the default one
  wait:
    description: How long the cluster may take once its image exists
    default: 5m
  registry:
    description: With true, the cluster gets a local registry
    default: "false"
  registry_port:
    description: That registry's port on localhost
    default: "5000"
  install_only:
    description: With true, kjoin is installed and no cluster is created
    default: "false"
  ignore_failed_clean:
    description: With true, a failure to delete the cluster does not fail the job
    default: "false"
  log_dir:
    description: The folder that gets the cluster's logs, if the create fails and when the job ends
    default: kjoin-logs
  cache_dir:
    description: A folder that keeps the prepared cluster, under the hash of config, cache_files and these inputs
  cache_files:
    description: The files and folders that the cluster is prepared from, one on each line
outputs:
  LOCAL_REGISTRY:
    description: The address of the local registry
  cache-hit:
    description: It is true if the cluster came from cache_dir
runs:
  using: node24
  main: action/main.js
  post: action/post.js
