package rewrite

const (
	entryProbe      = "_gaprof_n := _gaprof_begin(&_gaprof_methods[%d]); if _gaprof_n != nil { defer _gaprof_exit(_gaprof_n) };"
	activationProbe = "_gaprof_p := _gaprof_probed(_gaprof_n);"
	loopProbe       = "_gaprof_loop(_gaprof_n);"
	// counterProbe takes the name of a function of the tracer, and the code of a site.
	counterProbe = "if _gaprof_p != nil { _gaprof_%s(_gaprof_p, %d) };"
	// watching is the condition of every probe that reads a variable.
	watching = "_gaprof_p != nil && _gaprof_p.watching"
)

// support declares what the probes use, in syntax that every language version
// accepts. The functions with a body are inlined, so that an untraced call
// costs a load and two branches. A loop counts straight into its node, where a
// snapshot of a running request finds it.
const support = `package %s

import _ "unsafe"

type _gaprof_method struct {
	name, file   string
	line, within int32
	recursive    bool
	helper       bool
	id, cells    int32
	sites        string
}

type _gaprof_node struct {
	loops      int64
	activation *_gaprof_activation
}

type _gaprof_activation struct{ watching bool }

//go:linkname _gaprof_active runtime.gaprof_Active
var _gaprof_active int32

//go:linkname _gaprof_enter runtime.gaprof_Enter
func _gaprof_enter(*_gaprof_method) *_gaprof_node

//go:linkname _gaprof_exit runtime.gaprof_Exit
func _gaprof_exit(*_gaprof_node)

//go:linkname _gaprof_take runtime.gaprof_Take
func _gaprof_take(*_gaprof_activation, int64)

//go:linkname _gaprof_hit runtime.gaprof_Hit
func _gaprof_hit(*_gaprof_activation, int64)

//go:linkname _gaprof_iterate runtime.gaprof_Iterate
func _gaprof_iterate(*_gaprof_activation, int64)

//go:linkname _gaprof_leave runtime.gaprof_Leave
func _gaprof_leave(*_gaprof_activation, int64)

func _gaprof_begin(m *_gaprof_method) *_gaprof_node {
	if _gaprof_active == 0 {
		return nil
	}
	return _gaprof_enter(m)
}

func _gaprof_probed(n *_gaprof_node) *_gaprof_activation {
	if n == nil {
		return nil
	}
	return n.activation
}

//go:norace
func _gaprof_loop(n *_gaprof_node) {
	if n != nil {
		n.loops++
	}
}

var _gaprof_methods = [...]_gaprof_method{
%s}
`

// valueSupport declares the probes of values. The generic ones pass on the value of an
// expression, so that it is evaluated once and keeps its type. No value escapes through them.
const valueSupport = `
//go:linkname _gaprof_store runtime.gaprof_Storing
//go:noescape
func _gaprof_store(*_gaprof_activation, int64, ...interface{})

//go:linkname _gaprof_stored runtime.gaprof_Stored
//go:noescape
func _gaprof_stored(*_gaprof_activation, int64, interface{})

//go:linkname _gaprof_finished runtime.gaprof_Finished
//go:noescape
func _gaprof_finished(*_gaprof_activation, int64, int, ...interface{})

//go:linkname _gaprof_calling runtime.gaprof_Calling
//go:noescape
func _gaprof_calling(*_gaprof_activation, int64, ...interface{}) bool

//go:linkname _gaprof_passed runtime.gaprof_Passed
//go:noescape
func _gaprof_passed(*_gaprof_activation, int64, interface{})

//go:linkname _gaprof_returned runtime.gaprof_Returned
//go:noescape
func _gaprof_returned(*_gaprof_activation, int64, ...interface{})

func _gaprof_value[T interface{}](p *_gaprof_activation, code int64, v T) T {
	if p != nil && p.watching {
		_gaprof_stored(p, code, v)
	}
	return v
}

func _gaprof_argument[T interface{}](p *_gaprof_activation, code int64, v T) T {
	if p != nil && p.watching {
		_gaprof_passed(p, code, v)
	}
	return v
}

func _gaprof_result[T interface{}](watched bool, p *_gaprof_activation, code int64, v T) T {
	if watched {
		_gaprof_returned(p, code, v)
	}
	return v
}
`
