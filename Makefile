# Each area adds its own steps to these lists, in mk/.
BUILD_TARGETS := build/hfilekit
TEST_TARGETS  := test-go
LINT_TARGETS  := lint-go
BENCH_TARGETS := bench-writer bench-import bench-keys

GOLANGCI_VERSION := v2.15.0
GOLANGCI := build/tools/golangci-lint-$(GOLANGCI_VERSION)
FUZZ_TIME ?= 5m

# How the command and the library are built; docs/installing.md has the gains. Arrow gets the standard
# library's JSON in place of one more. Its compute kernels, which Parquet's package links and we never
# run, and AWS's generated clients, which only wait for the network, are compiled without inlining.
NO_INLINING := -gcflags='github.com/apache/arrow-go/v18/arrow/compute/...=-l -dwarf=false' \
	-gcflags='github.com/aws/aws-sdk-go-v2/service/...=-l -dwarf=false'
PRODUCT_FLAGS := -tags arrow_json_stdlib $(NO_INLINING)

# make lint runs vet. Here it would only analyse every dependency again, for each way of building them.
GO_TEST := go test -count=1 -vet=off

.DEFAULT_GOAL := build
include $(wildcard mk/*.mk)

.PHONY: build build/hfilekit build/testcluster example test test-fast test-go test-slow lint lint-go \
	bench bench-writer bench-import bench-keys fuzz clean
.NOTPARALLEL:

build: $(BUILD_TARGETS)

# Debug information would only add to the size, and to the time of the link. Profiles do without.
build/hfilekit:
	CGO_ENABLED=0 go build $(PRODUCT_FLAGS) -ldflags=-w -o $@ ./cmd/hfilekit

build/testcluster:
	go build -o $@ ./interop/cmd/testcluster

example: build/hfilekit
	rm -rf build/example
	build/hfilekit import examples/regions.csv --row-key code --splits G,P --compression snappy --out build/example
	build/hfilekit verify build/example
	build/hfilekit cat build/example | sed -n 1,3p

# Every test that needs Java shares the one HBase that testcluster starts.
test: test-fast build/testcluster
	build/testcluster run -- $(MAKE) $(TEST_TARGETS)

# All that needs no JVM. Under the tag "checked", base/unsafebytes checks its bounds.
# The race detector would otherwise sleep for a second at the end of every process.
test-fast:
	GORACE=atexit_sleep_ms=0 $(GO_TEST) -short -race -tags checked $(NO_INLINING) ./...

# $(call packages-with,REGEXP) lists the packages whose source matches.
packages-with = $(sort $(dir $(shell grep -rlE --include='*.go' --exclude-dir=build '$(1)' .)))

# These spend their time waiting for a lease or a ticket to run out, so they wait side by side.
WAITING_PACKAGES := ./internal/hadoop/kerberos/ ./internal/storage/ ./internal/storage/journal/

# test-fast leaves two things untested: what -short skips, and the unchecked routines as they are shipped.
test-go:
	$(GO_TEST) -p 3 $(WAITING_PACKAGES)
	$(GO_TEST) -p 1 -timeout 30m $(filter-out $(WAITING_PACKAGES), \
		$(call packages-with,hfilekit/interop/|testing\.Short|unsafebytes|go:build .*!race))

test-slow:
	$(GO_TEST) -p 1 -tags slow -timeout 60m -run '^TestSlow' $(call packages-with,^func TestSlow)

lint: $(LINT_TARGETS)

lint-go: $(GOLANGCI)
	$(GOLANGCI) run

$(GOLANGCI):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	mv $(@D)/golangci-lint $@

bench: $(BENCH_TARGETS)

bench-writer:
	go run ./bench/writer -chart docs/performance.svg

bench-import: build/hfilekit
	go run ./bench/importing

bench-keys: build/hfilekit
	go run ./bench/keys

# Counting coverage in the dependencies too, as go test -fuzz does, would make each try many times slower.
fuzz:
	go test -c -tags checked -o build/fuzz.test -gcflags='github.com/hfilekit/...=-d=libfuzzer' ./fuzz
	cd fuzz && for target in $$(../build/fuzz.test -test.list '^Fuzz'); do \
		../build/fuzz.test -test.run '^$$' -test.fuzz "^$$target$$" -test.fuzztime $(FUZZ_TIME) \
			-test.fuzzminimizetime 100x -test.fuzzcachedir ../build/fuzzcache || exit 1; \
	done

clean:
	rm -rf build dist
