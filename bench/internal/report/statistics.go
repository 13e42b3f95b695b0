package report

import (
	"math"
	"slices"
)

// Median is NaN for no figures.
func Median(figures []float64) float64 {
	if len(figures) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// GeometricMean leaves out figures that are NaN, and is NaN if no other remains.
func GeometricMean(figures []float64) float64 {
	var sum, n float64
	for _, figure := range figures {
		if !math.IsNaN(figure) {
			sum, n = sum+math.Log(figure), n+1
		}
	}
	return math.Exp(sum / n)
}
