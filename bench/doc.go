// Package bench measures durability and the server at full size. It has only benchmarks, which
// docs/performance.md describes.
package bench
