GOSETTINGS := . hack/ci/go.sh
# The engine that hack/ci/setup starts is fenced from every registry.
ENGINE := $(GOSETTINGS) && hack/ci/setup && if hack/ci/engine ours; then export KJOIN_IMAGE_SOURCE=$${KJOIN_IMAGE_SOURCE:-packages}; fi

.PHONY: build cluster test test-unit test-e2e test-slow test-versions test-k0s test-podman test-engines test-clients
.PHONY: test-all test-parity test-conformance test-cgroupv2 test-library cross generate fuzz lint apidiff bench dist docs

build:
	$(GOSETTINGS) && GOGC=400 go build -o bin/kjoin ./cmd/kjoin

cluster: build
	$(ENGINE) && bin/kjoin create cluster --workers 3

# On a new machine, hack/ci/setup also installs what the unit tests need.
test:
	hack/ci/setup
	$(MAKE) test-unit
	$(MAKE) test-e2e

# test/all lists the suites. With exec, a signal to make reaches the runner.
test-all:
	($(GOSETTINGS) && go build -o bin/test-all ./test/all) && exec bin/test-all $(ALLFLAGS)

# The race detector needs cgo, and by default sleeps for a second as each program exits.
RACE := $(if $(filter -race,$(UNITFLAGS)),CGO_ENABLED=1 GORACE=atexit_sleep_ms=0)

# `make lint` runs go vet.
test-unit:
	$(GOSETTINGS) && $(RACE) GOGC=400 go test -vet off $(UNITFLAGS) ./...

# `go test` runs the fuzz targets only on their seeds.
fuzz:
	$(GOSETTINGS) && for target in FuzzFile FuzzMetadata; do \
	  go test -vet off -run '^$$' -fuzz "^$$target$$" -fuzztime $(or $(FUZZTIME),1m) -fuzzminimizetime 1s ./pkg/cluster/internal/snapshot || exit; done

test-e2e: build
	$(ENGINE) && bin/kjoin build node-image && go test -vet off -tags e2e -count 1 -p 1 -timeout 80m -v $(E2EFLAGS) ./pkg/cluster/internal/engine/enginetest ./test/e2e/...
	$(ENGINE) && go -C examples/operator test -vet off -count 1 -v $(E2EFLAGS) ./...

test-slow: build
	$(ENGINE) && bin/kjoin build node-image && go test -tags e2e -count 1 -timeout 90m -v $(E2EFLAGS) ./test/slow

test-versions: build
	$(ENGINE) && go test -tags e2e -count 1 -timeout 150m -v $(E2EFLAGS) ./test/versions

test-conformance:
	$(ENGINE) && go run ./test/conformance $(CONFORMANCEFLAGS)

# The scenarios of test/e2e that set nothing of kubeadm's own.
K0S_TESTS := FourNodes|WorkersComeAndGo|ControlPlanesComeAndGo|Failover|Networking|Reset|Apply|Stack|SimulatedNodes|ConnectedClusters|Snapshots|DailyLoop|TrustInterruptedCreate|TrustInterruptedAdd

test-k0s: build
	$(if $(K0S),,$(error give the path of a k0s binary: make test-k0s K0S=FILE))
	$(ENGINE) && KJOIN_TEST_K0S='$(abspath $(K0S))' go test -tags e2e -count 1 -timeout 60m -v -run '^Test($(K0S_TESTS))$$' $(E2EFLAGS) ./test/e2e

test-podman: build
	$(ENGINE) && hack/podman/run $(E2EFLAGS)

test-engines: build
	$(ENGINE) && hack/engines/run $(E2EFLAGS)

test-clients: build
	$(ENGINE) && bin/kjoin build node-image && go test -tags e2e -count 1 -timeout 30m -v $(E2EFLAGS) ./test/clients

# KIND names stock kind, if that is not on PATH. OBSERVATIONS names a folder that keeps what was seen of each cluster.
test-parity: build
	$(if $(KIND_IMAGE),,$(error give a node image that kind can run: make test-parity KIND_IMAGE=kindest/node:VERSION))
	$(ENGINE) && go test -tags e2e -count 1 -timeout 20m -v $(E2EFLAGS) ./test/parity

# PARTS names some of the parts in hack/cgroupv2/parts.sh, and IMAGE a node image.
test-cgroupv2: build
	$(ENGINE) && hack/cgroupv2/run $(PARTS)

test-library: build
	$(ENGINE) && bin/kjoin build node-image && hack/ci/library -all

cross:
	hack/ci/cross

generate:
	$(GOSETTINGS) && go generate ./pkg/kubeadm/internal/upstream

lint:
	hack/ci/lint

apidiff:
	hack/ci/apidiff

bench: build
	$(ENGINE) && go run ./hack/bench $(BENCHFLAGS)

dist:
	hack/ci/goreleaser --snapshot

docs:
	$(GOSETTINGS) && go test ./cmd/kjoin/internal/cli ./pkg/config ./test/parity -run IsCurrent -update
