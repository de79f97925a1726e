package check

import (
	"net/http"
	"slices"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// mayDependOnValues reports whether another request of the endpoint is worth sending. A write that was accepted has happened.
func mayDependOnValues(e *workload.Endpoint, reply loadgen.Reply) bool {
	switch reply.Outcome {
	case traces.Skipped:
		return true
	case traces.Empty:
		return !e.Write
	case traces.Failed:
		return slices.Contains([]int{
			http.StatusOK, http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity, http.StatusInternalServerError,
		}, reply.Status)
	}
	return false
}
