// Package bench measures durability at full size. It has only benchmarks, which
// docs/performance.md describes.
package bench
