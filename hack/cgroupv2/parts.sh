# shellcheck shell=bash
# The parts of the cgroup v2 lane. The host and the guest both source this.

# shellcheck disable=SC2034 # the callers read it
readonly all_parts=(networking ipvs snapshots limits reboot podman rootless-podman rootless-docker)

# describe_part NAME sets the engine that the part needs, the pattern of its tests in test/e2e, and their variables.
# shellcheck disable=SC2034 # the callers read them
describe_part() {
  engine=docker variables=()
  case $1 in
  networking) tests='^TestNetworking$' ;;
  ipvs)
    tests='^TestNetworking$/^(ports|no_app|load_balancers|an_address|policies)'
    variables=(KJOIN_TEST_PROXY_MODE=ipvs)
    ;;
  snapshots) tests='^TestSnapshots$/^(pause|restore)$' ;;
  limits) tests='^TestLimitedCluster$' ;;
  reboot) tests='^TestReboot$' variables=(KJOIN_TEST_REBOOT=/results/before-reboot.json) ;;
  podman | rootless-podman | rootless-docker) engine=$1 tests='^TestLimitedCluster$/^(load|apply|stop)' ;;
  *) return 1 ;;
  esac
}
