package html

import (
	"github.com/gaprof/gaprof/internal/report/html/chart"
	"github.com/gaprof/gaprof/internal/result"
)

// Lag is the part of a page that shows the lag of one run, or of several.
type Lag struct {
	*result.Lag
	// Run gives the source of the traces, and has the findings that Similar names.
	Run Run
}

// LagView returns the run's lag, or nil.
func (r Run) LagView() *Lag {
	if r.Lag == nil || len(r.Lag.Landmarks) == 0 {
		return nil
	}
	return &Lag{r.Lag, r}
}

// LandmarkRow is a landmark with its number, and the room that the longest histogram needs.
type LandmarkRow struct {
	result.Landmark
	Number, Buckets int
	Estimate        string
}

// LandmarkRows returns the landmarks in two parts: those that the chart numbers, and the rest.
func (l Lag) LandmarkRows() (parts struct{ First, Rest []LandmarkRow }) {
	var rows []LandmarkRow
	for i, landmark := range l.Landmarks {
		rows = append(rows, LandmarkRow{landmark, i + 1, l.buckets(), l.Run.Estimate()})
	}
	first := min(len(rows), chart.Colours)
	parts.First, parts.Rest = rows[:first], rows[first:]
	return parts
}

func (l Lag) buckets() int {
	most := 1
	for _, landmark := range l.Landmarks {
		most = max(most, len(landmark.Inclusive.Buckets))
	}
	return most
}

// Range is that of the histograms, in milliseconds.
func (l Lag) Range() [2]float64 {
	return [2]float64{result.BucketMS(0), result.BucketMS(l.buckets() - 1)}
}
