package ica

import "math"

// Contrast is the measure of non-Gaussianity that Fit maximises.
type Contrast int

// The contrasts.
const (
	// LogCosh suits most sources, and is robust to outliers.
	LogCosh Contrast = iota
	// Cube is kurtosis. It is quicker, and seeks out sources with rare large values.
	Cube
)

// apply replaces each activation y by weight·g(y) and adds weight·g'(y) to its
// slope, where g is the derivative of the contrast.
func (c Contrast) apply(activations, slopes []float64, weight float64) {
	if c == Cube {
		for j, y := range activations {
			activations[j] = weight * y * y * y
			slopes[j] += weight * 3 * y * y
		}
		return
	}
	for j, y := range activations {
		g := math.Tanh(y)
		activations[j] = weight * g
		slopes[j] += weight * (1 - g*g)
	}
}
