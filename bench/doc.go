// Package bench measures durability, COPY and point reads at full size. It has only benchmarks,
// which docs/performance.md describes.
package bench
