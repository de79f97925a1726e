package experiment

// point is a time or a count, at some size of the response.
type point struct{ bytes, y float64 }

// line is two or more points, by rising output.
type line []point

func (l line) rise() float64 { return l[len(l)-1].y - l[0].y }

// chord returns the value on the straight line between the two ends.
func (l line) chord(bytes float64) float64 {
	return l[0].y + l.rise()*(bytes-l[0].bytes)/max(1, l[len(l)-1].bytes-l[0].bytes)
}

// residual is how far a point lies above the chord.
func (l line) residual(i int) float64 { return l[i].y - l.chord(l[i].bytes) }

// extremes returns the points that lie furthest above the chord and furthest below it. Where none does, it is the first.
func (l line) extremes() (above, below int) {
	for i := range l {
		if l.residual(i) > l.residual(above) {
			above = i
		}
		if l.residual(i) < l.residual(below) {
			below = i
		}
	}
	return above, below
}

// jumpAcrossGap is the outgrowth across a span of more than half of the output that has no point within it, as between two choices.
func (l line) jumpAcrossGap() float64 {
	for i, upper := range l[1:] {
		if lower := l[i]; upper.bytes-lower.bytes > (l[len(l)-1].bytes-l[0].bytes)/2 {
			return outgrowth(upper, lower)
		}
	}
	return 0
}

// outgrowth is the time of a larger response that a smaller one does not explain. A linear cost with a fixed part
// takes no longer for each byte of the larger; half as much again is allowed for the caches and the garbage collector.
func outgrowth(larger, smaller point) float64 {
	return larger.y - 1.5*smaller.y*larger.bytes/max(1, smaller.bytes)
}
