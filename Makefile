GOLANGCI_LINT ?= golangci-lint

.PHONY: build test integration lint

build:
	go build -o bin/streamsql ./cmd/streamsql

test:
	go test -timeout 30m ./...

# The built binary as a user runs it, and the engine under the race detector, which
# needs a C compiler.
integration:
	go test -tags integration -timeout 30m -run Integration . ./cmd/streamsql ./server
	go test -race -short -timeout 45m . ./exec/... ./storage/... ./cmd/...

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	go build ./...
	go vet -tags integration ./...
	$(GOLANGCI_LINT) run --build-tags integration ./...
