package workload

import "slices"

// isGraphQLResult reports whether a body is the result of an operation, or of each one in a batch, without errors.
func isGraphQLResult(body any) bool {
	if batch, ok := body.([]any); ok {
		return len(batch) > 0 && !slices.ContainsFunc(batch, func(result any) bool { return !isGraphQLResult(result) })
	}
	result, ok := body.(map[string]any)
	return ok && (result["errors"] == nil || isHollow(result["errors"]))
}
