// Package bench measures durability, COPY, point reads, monitoring and Kafka at full size. It has only
// benchmarks, which "make bench-go" runs and docs/performance.md describes. The programs below it
// measure throughput, skew and latency.
package bench
