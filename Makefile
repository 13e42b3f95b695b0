GOLANGCI_LINT ?= golangci-lint
QEMU ?= qemu-aarch64

# PostgreSQL's drivers, Confluent's serializers, Debezium, Playwright, and their languages' linters are installed here.
export CLIENTS_HOME ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/streamsql/clients
clients := cmd/streamsql/testdata/clients
node_modules = $(CLIENTS_HOME)/node_modules

# Apache Kafka and its tools are installed here.
export STREAMSQL_KAFKA_HOME ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/streamsql/kafka

# Flink, DuckDB and Nexmark's events are kept here. PEERS names another folder whose bin/python has both peers.
export STREAMSQL_BENCH_HOME ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/streamsql/bench
peers := bench/nexmark/peers

# The benchmarks draw their plots here; the published ones are in docs/plots.
PLOTS ?= bin/plots

.PHONY: build dist test test-portable clients kafka test-integration integration soak lint screenshot
.PHONY: peers bench bench-nexmark bench-skew bench-latency bench-go pgo

build:
	go build -o bin/streamsql ./cmd/streamsql

# An archive for each platform, in dist/. PLATFORMS names fewer, as in: make dist PLATFORMS=linux/arm64
dist:
	rm -rf dist
	go run ./internal/dist $(if $(PLATFORMS),-platforms "$(PLATFORMS)")

test:
	go test -timeout 30m ./...

# The packages that have assembly: without it, and with that for arm64, which needs QEMU.
test-portable:
	go test -tags purego ./connector/format ./exec/state ./internal/vector
	GOARCH=arm64 CGO_ENABLED=0 go test -exec "$(QEMU)" ./connector/format

# Every fuzz target in turn, each for FUZZTIME. An input that fails is kept in its package's testdata/fuzz.
FUZZTIME ?= 10m
.PHONY: fuzz
fuzz:
	@status=0; for found in $$(grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' . | sed 's/func //' | sort); do \
		echo "$$found"; \
		go test "$$(dirname "$$found")" -run '^$$' -fuzz "^$${found##*:}\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s || status=1; \
	done; exit $$status

# Needs Python 3.11, Java 17 with Maven, and Node.js 20, or later ones.
clients:
	$(clients)/install "$(CLIENTS_HOME)"

# Needs Java 17 or later, with Maven.
kafka:
	internal/kafkatest/testdata/install "$(STREAMSQL_KAFKA_HOME)"

# The built binary as a user runs it, beside real PostgreSQL, Redis, Kafka, Prometheus and Chromium, and
# the engine under the race detector, which needs a C compiler.
test-integration: clients kafka
	go test -tags integration -timeout 45m -run Integration ./...
	go test -race -short -timeout 45m . ./exec/... ./storage/... ./cmd/... ./server/... ./internal/engine/... ./internal/cluster/... ./connector/...

integration: test-integration

# Half an hour of bad input, clients and crashes, on real Kafka. With ARGS="-race -soak-self" it is under the race detector.
# Most of the resident memory is then the detector's, and the check that it stays level can fail.
SOAK ?= 30m
soak: kafka
	go test -tags integration -timeout 0 -v ./cmd/streamsql -run IntegrationSoak $(ARGS) -soak $(SOAK)

lint: clients
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	go build ./...
	go vet -tags integration ./...
	$(GOLANGCI_LINT) run --build-tags integration ./...
	"$(CLIENTS_HOME)/python/bin/ruff" check --no-cache $(clients)
	"$(CLIENTS_HOME)/python/bin/ruff" check --no-cache $(peers)
	cd $(peers) && "$(CLIENTS_HOME)/python/bin/mypy" --cache-dir /dev/null .
	cd $(clients) && NODE_PATH="$(node_modules)" "$(node_modules)/.bin/eslint" .
	cd server/console && NODE_PATH="$(node_modules)" "$(node_modules)/.bin/eslint" .
	"$(node_modules)/.bin/tsc" -p server/console
	"$(node_modules)/.bin/tsc" -p $(clients)/console --baseUrl "$(node_modules)" --typeRoots "$(node_modules)/@types"
	javac -Xlint:all -Werror -cp "$(CLIENTS_HOME)/postgresql.jar" -d "$(CLIENTS_HOME)/classes" $(clients)/*.java
	javac -Xlint:all -Werror -cp "$(CLIENTS_HOME)/debezium/*" -d "$(CLIENTS_HOME)/classes" $(clients)/debezium/*.java

# Takes docs/console.png of the running demo. It needs Chromium, and looks best with the fonts Inter and JetBrains Mono.
screenshot: build clients
	STREAMSQL="$(CURDIR)/bin/streamsql" NODE_PATH="$(node_modules)" node $(clients)/console/screenshot.js docs/console.png

# Needs Java 17 with Maven, and micromamba or Python 3.11.
peers:
	$(peers)/install "$(STREAMSQL_BENCH_HOME)"

# The suites run one after the other, also under -j, and want the machine to themselves.
# ARGS has flags and parts for them, as in: make bench-nexmark ARGS="-queries q5,q17 memory"
bench:
	$(MAKE) bench-nexmark
	$(MAKE) bench-skew
	$(MAKE) bench-latency

bench-nexmark: peers kafka

bench-nexmark bench-skew bench-latency: bench-%:
	CGO_ENABLED=0 go run ./bench/$* -plots "$(PLOTS)" $(ARGS)

# Durability, COPY, point reads, monitoring, Kafka and Redis. They need redis-server, and PostgreSQL 15, whose programs are in PG_BIN.
go_benchmark = CGO_ENABLED=0 go test ./bench -run '^$$' -timeout 1h -bench '$(1)' -benchtime $(2)x $(ARGS)
bench-go: export PG_BIN ?= /usr/lib/postgresql/15/bin
bench-go: kafka
	$(call go_benchmark,OutgrowMemory,1)
	$(call go_benchmark,Recovery,16)
	$(call go_benchmark,Checkpoint,50)
	$(call go_benchmark,Copy|PointRead,5)
	$(call go_benchmark,Monitoring,100)
	$(call go_benchmark,KafkaLatency|RedisLatency,1)
	$(call go_benchmark,KafkaBacklog,3)

# Records cmd/streamsql/default.pgo, by which go build optimizes the binary.
pgo:
	CGO_ENABLED=0 go run ./bench/nexmark $(ARGS) profile
