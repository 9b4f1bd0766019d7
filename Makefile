export GOTOOLCHAIN := go1.27.3

# Build tools live here, outside go.mod, so that users of the module do not inherit them.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/iskra/tools
GOLANGCI_LINT := $(TOOLS)/golangci-lint-v2.15.0/golangci-lint
BUF := $(TOOLS)/buf-v1.75.0/buf
PYSPARK := $(TOOLS)/pyspark-4.1.2
SPARK := $(if $(SPARK_HOME),,$(PYSPARK))
export SPARK_HOME ?= $(PYSPARK)/pyspark

.PHONY: build demo test test-integration lint proto bench bench-memory bench-recovery chaos oracle

build:
	go build -o bin/ ./cmd/iskra

demo: build
	bin/iskra submit --master 'local-cluster[2,1,512]' ./examples/wordcount 'README.md,docs/*.md'

test:
	go test ./...

test-integration:
	go test -tags integration -timeout 25m ./test/integration/...

lint: $(GOLANGCI_LINT)
	go vet -tags integration ./...
	$(GOLANGCI_LINT) run

proto: $(BUF)
	cd proto && PATH="$(dir $(BUF)):$$PATH" buf generate

# SCALE, WORKLOADS, ENGINES, MASTER, SEED and REPS narrow or vary it: see docs/performance.md.
bench: $(SPARK)
	go run ./internal/bench

bench-memory:
	go run ./internal/bench/memory

bench-recovery:
	go run ./internal/bench/recovery

RUNS ?= 200
chaos:
	CHAOS_RUNS=$(RUNS) go test -tags integration -count=1 -timeout 60m -v -run TestChaos ./test/integration/chaos

# Asks real Spark for the answers that test/oracle compares with.
oracle: $(SPARK)
	python3 test/oracle/oracle.py

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(BUF):
	GOBIN=$(@D) go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
	GOBIN=$(@D) go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
	GOBIN=$(@D) go install github.com/bufbuild/buf/cmd/buf@v1.75.0

$(PYSPARK):
	python3 -m pip install --quiet --target $@.partial pyspark==4.1.2
	mv $@.partial $@
