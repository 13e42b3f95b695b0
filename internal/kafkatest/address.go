package kafkatest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

const firstPort, ports = 12_000, 20_000

// Each process counts through the ports from a place of its own.
var (
	portOffset = rand.Int32N(ports)
	portsTried atomic.Int32
)

// FreeAddress returns one on loopback at which nothing listens. Its port is below those that the
// kernel hands out, so that no connection takes it while a broker is down.
func FreeAddress(t T) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsTried.Add(1))%ports)
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}
