GOLANGCI_LINT ?= golangci-lint

.PHONY: build test integration lint

build:
	go build -o bin/streamsql ./cmd/streamsql

test:
	go test ./...

# The built binary as a user runs it, and the engine under the race detector, which
# needs a C compiler.
integration:
	go test -tags integration -run Integration . ./cmd/streamsql
	go test -race -short . ./exec/... ./storage/... ./cmd/...

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	go build ./...
	go vet -tags integration ./...
	$(GOLANGCI_LINT) run --build-tags integration ./...
